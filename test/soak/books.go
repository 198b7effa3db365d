package main

import (
	"slices"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// The books are what the cloud and its customers know. Nothing in this file reads the ledger.

// owner is a project with one commitment.
type owner struct {
	project, zone string
	group
	terms reservations.Terms
	cap   reservations.Cap
	// guest is a project that shares the commitment, if any does.
	guest string
	// mayLackPlaces is set if Nova limits servers per host and the pool mixes sizes. Its slots then need not have a place for each small server.
	mayLackPlaces bool
	// The two amounts differ while the outcome of a change is not known.
	committed, committedAtMost int64

	// doubt, if set, is why the pool may rightly be short.
	doubt *excuse
	// justFreed is the largest server that it has deleted within its commitment since it last
	// asked for anything. The room of that server is still the pool's, in one piece.
	justFreed int64
	// events counts its calls to the hook and the changes of its commitment.
	events int
}

func (o *owner) pool() reservations.PoolKey {
	return reservations.PoolKey{Project: o.project, Group: o.name, Zone: o.zone, Terms: o.terms}
}

// act notes something that may use or trim the pool's slots.
func (o *owner) act() { o.events, o.justFreed = o.events+1, 0 }

// roomFor returns the least room that must be kept for an unused amount.
// A remainder below the smallest flavor holds nothing.
func (o *owner) roomFor(unused int64) int64 {
	if o.divisible() {
		return max(unused, 0) / o.smallest() * o.smallest()
	}
	return max(unused-o.smallest()+1, 0)
}

func (s *sim) ownerOf(project string) *owner {
	if i := slices.IndexFunc(s.owners, func(o *owner) bool { return slices.Contains(o.projects(), project) }); i >= 0 {
		return s.owners[i]
	}
	return nil
}

// used is what an owner's servers take in its zone.
func (s *sim) used(o *owner) (size int64) {
	for _, project := range o.projects() {
		for _, u := range s.cloud.Usage(project) {
			if u.Zone == o.zone {
				size += u.Resources.MemoryMB / gib
			}
		}
	}
	return size
}

// ownFlights sums something over an owner's operations under way.
func (s *sim) ownFlights(o *owner, of func(*flight) int64) (sum int64) {
	for _, f := range s.flights {
		if f.owner == o {
			sum += of(f)
		}
	}
	return sum
}

// unclaimed is what the operation's new servers have yet to claim.
func (f *flight) unclaimed() int64 { return f.size * (f.count - f.claims) }

// grantedSize is what we have given the operation and Nova has yet to claim.
func (f *flight) grantedSize() int64 {
	if f.granted == "" {
		return 0
	}
	return f.size
}

// unused is what an owner can still boot, after its requests that are being scheduled.
func (s *sim) unused(o *owner) int64 {
	return o.committed - s.used(o) - s.ownFlights(o, (*flight).unclaimed)
}

// moving is the room that an owner's servers take twice while they move.
func (s *sim) moving(o *owner) int64 {
	return s.ownFlights(o, func(f *flight) int64 { return f.moving })
}

// entitles reports whether the commitment allows all servers of an operation under way.
func (s *sim) entitles(f *flight) bool {
	return f.owner != nil && f.count > 0 && !f.forced && s.unused(f.owner) >= 0 && s.isWithinCap(f.owner, 0)
}

// free returns each host's room, less what we have granted and Nova is about to claim.
// The claims of a request that has failed are about to go, and do not count.
func (s *sim) free(hosts []simcloud.Host) map[string]int64 {
	free := make(map[string]int64, len(hosts))
	for _, h := range hosts {
		free[h.Name] = h.Free().MemoryMB / gib
	}
	for _, f := range s.flights {
		if f.granted != "" && !s.deleted(f) {
			free[f.granted] -= f.size
		}
		if f.count > 1 && (f.running || f.op.Next() == simcloud.StageFail) && f.granted == "" {
			for _, id := range f.op.ServerIDs() {
				if server, _ := s.cloud.Server(id); server.AllocatedOn != "" {
					free[server.AllocatedOn] += f.size
				}
			}
		}
	}
	return free
}

// deleted reports whether a server of the operation has been deleted under it. Its hold may then
// be collected, and the claim that Nova may still make and undo counts as a bypass.
func (s *sim) deleted(f *flight) bool {
	return slices.ContainsFunc(f.op.ServerIDs(), func(id string) bool {
		server, _ := s.cloud.Server(id)
		return server.Status == simcloud.StatusDeleted
	})
}

// lacking returns by how much the working hosts of a zone fall short of what some of its owners have yet to boot, and of what is booked.
func (s *sim) lacking(zone string, counts func(*owner) bool) (missing int64) {
	missing = s.bookedRoom()
	for _, o := range s.owners {
		if o.zone == zone && counts(o) {
			missing += o.roomFor(o.committed - s.used(o) - s.moving(o) - s.ownFlights(o, (*flight).grantedSize))
		}
	}
	hosts := s.cloudHosts()
	free := s.free(hosts)
	for _, h := range hosts {
		if h.Zone == zone && h.Usable() {
			missing -= max(free[h.Name], 0)
		}
	}
	return missing
}
