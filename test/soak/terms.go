package main

import (
	"math"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// termsWorld has pools of every kind on the hosts of another world.
func termsWorld(w world) world {
	// Both caps run out before the RAM: the first unless servers have 64 GiB on average, and the second at half of it.
	littleDisk := reservations.Cap{DiskGB: rootGB / 64.0, LimitsDisk: true, PerGiB: true}
	fewCores := reservations.Cap{Cores: 0.125, PerGiB: true}
	w.serverLimit = 14
	exactly := func(g group) string { return g.flavor(g.smallest()) }
	for _, o := range []owner{
		{group: mixed, committed: 640, cap: littleDisk},
		{group: mixed, committed: 512},
		{group: only32, committed: 512, terms: reservations.Terms{Exact: exactly(only32)}},
		{group: only64, committed: 256, terms: reservations.Terms{Exact: exactly(only64), MaxPerHost: 1}},
		{group: only16, committed: 384, guest: "guest-1", cap: fewCores},
		{group: only32, committed: 384, guest: "guest-2", terms: reservations.Terms{Exact: exactly(only32)}},
		{group: only64, committed: 384, terms: reservations.Terms{Exact: exactly(only64), MaxPerHost: 2}},
	} {
		w.addOwner(w.zones[0], o.group, o.committed)
		added := w.owners[len(w.owners)-1]
		added.terms, added.cap, added.guest = o.terms, o.cap, o.guest
		added.terms.Projects = reservations.NewIDs(o.guest)
	}
	return w
}

// projects returns those that draw on the owner's commitment. The books take their servers together.
func (o *owner) projects() []string {
	if o.guest == "" {
		return []string{o.project}
	}
	return []string{o.project, o.guest}
}

// noteOutsiders is called when an operation has succeeded. A guest's server enters the pool only by a create or an unshelve.
func (s *sim) noteOutsiders(f *flight) {
	if f.count > 0 && f.owner != nil && f.project == f.owner.guest {
		for _, id := range f.op.ServerIDs() {
			s.outsiders[id] = !f.entitled
		}
	}
}

// capLeft returns the cores and the disk that an owner's cap allows beside its servers. What it does not bound is ample.
func (s *sim) capLeft(o *owner, committed int64) (cores, diskGB int64) {
	cores, diskGB = math.MaxInt32, math.MaxInt32
	whole := func(perGiB float64) int64 { return int64(math.Ceil(perGiB*float64(committed) - 1e-6)) }
	if o.cap.Cores > 0 {
		cores = whole(o.cap.Cores)
	}
	if o.cap.LimitsDisk {
		diskGB = whole(o.cap.DiskGB)
	}
	for _, project := range o.projects() {
		for _, u := range s.cloud.Usage(project) {
			cores, diskGB = cores-u.Resources.VCPU, diskGB-u.Resources.DiskGB
		}
	}
	return cores, diskGB
}

// isWithinCap reports whether an owner's cap allows its requests that are being scheduled, and so much more in servers of any size.
func (s *sim) isWithinCap(o *owner, more int64) bool {
	cores, diskGB := s.capLeft(o, o.committed)
	servers := s.ownFlights(o, func(f *flight) int64 { return f.count - f.claims }) + more/o.smallest()
	return (s.ownFlights(o, (*flight).unclaimed)+more)/4 <= cores && servers*rootGB <= diskGB
}

// limitServers gives Nova the world's limit on servers per host, and tells the ledger as the plugin's first call would.
func (s *sim) limitServers() {
	if s.serverLimit == 0 {
		return
	}
	settings := simcloud.StockScheduler("NumInstancesFilter")
	settings.MaxServersPerHost, settings.Untold = s.serverLimit, true
	s.cloud.SetScheduler(settings)
	s.must(s.replicas[0].engine.Commit(s.ctx, false, func(tx *reservations.Tx) error {
		tx.ObserveScheduler(reservations.Scheduler{Filters: settings.Filters, Weighers: settings.Weighers, MaxServersPerHost: s.serverLimit})
		return nil
	}))
	for _, o := range s.owners {
		o.mayLackPlaces = len(o.sizes) > 1
	}
}

// freePlaces returns how many more servers Nova's limit allows on a host.
func (s *sim) freePlaces(host string) int64 {
	if s.serverLimit == 0 {
		return math.MaxInt32
	}
	return int64(s.serverLimit - len(s.cloud.Allocations(host)))
}

// comparePlaces holds the places that slots keep on a host against the limit.
func (s *sim) comparePlaces(status *reservations.HostStatus, h simcloud.Host) {
	kept, free := status.Extra.Slots.Of(reservations.Places), s.freePlaces(h.Name)
	if kept > max(free, 0) {
		s.violate(RuleSlots, "%s keeps %d places for servers, and Nova allows %d more", h.Name, kept, free)
	}
	if kept >= free && h.Free().MemoryMB-status.Slots[reservations.MemoryMB] >= mixed.smallest()*gib {
		s.result.HostsAtLimit++
	}
}

// mostSlots bounds the room that a pool may keep. The books do not know which of the guest's servers have
// entered the pool, or which servers a limit per host has kept out, so those pools may keep more than seems unused.
func (s *sim) mostSlots(o *owner) int64 {
	if o.guest != "" || o.terms.MaxPerHost > 0 {
		return o.committed
	}
	return max(o.committed-s.used(o), 0)
}

// compareTerms holds the slots of a pool that is shown as accepted against its limit per host and its cap.
func (s *sim) compareTerms(l *reservations.Ledger, o *owner) {
	var kept reservations.Resources
	for _, slot := range l.SlotsOf(o.pool()) {
		kept = kept.Add(slot.Size)
		n := slot.Size[reservations.MemoryMB] / gib / o.smallest()
		for _, a := range l.AllocationsOn(slot.Host) {
			if a.Pool != nil && *a.Pool == o.pool() {
				n++
			}
		}
		if limit := o.terms.MaxPerHost; limit > 0 && n > limit {
			s.violate(RuleTrue, "%s has %d servers and pieces on one host, where its limit is %d", o.project, n, limit)
		}
	}
	cores, diskGB := s.capLeft(o, o.committed)
	if o.guest != "" { // The guest's servers need not all have entered the pool.
		cores, diskGB = s.capLeft(&owner{cap: o.cap}, o.committed)
	}
	if kept[reservations.VCPU] > max(cores, 0) || kept[reservations.DiskGB] > max(diskGB, 0) {
		s.violate(RuleTrue, "%s keeps %v, where its cap has %d cores and %d GB left", o.project, kept, cores, diskGB)
	}
}
