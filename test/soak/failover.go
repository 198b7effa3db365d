package main

import (
	"errors"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// RuleFailover is checked in runs with failover.
const RuleFailover = "a protected host's servers and slots survive its loss"

// Kills counts the hosts that were killed in a run with failover, and what was judged of them.
type Kills struct {
	All int
	// Judged counts those that were shown as protected, with nothing else amiss in their zone.
	// The others count what was on those: protected servers that were evacuated, and slots that were replaced.
	Judged, Evacuated, Replaced int
}

func (k Kills) plus(o Kills) Kills {
	return Kills{k.All + o.All, k.Judged + o.Judged, k.Evacuated + o.Evacuated, k.Replaced + o.Replaced}
}

// kill is the loss of a host, from the instant that it dies.
type kill struct {
	host host
	id   string
	// cause is the excuse that the kill itself has given. Any other in its zone, or an outage, makes it void.
	cause *excuse
	void  bool
	// Until the ledger has noticed, each step renews what it says: whether the host is protected, and which whole pools have slots there.
	noticed, protected bool
	pools              []reservations.PoolKey
}

func (s *sim) enableFailover() {
	for _, zone := range s.zones {
		if s.Failover != "" {
			s.must(s.replicas[0].engine.Commit(s.ctx, false, func(tx *reservations.Tx) error { return tx.SetFailover(zone, s.Failover) }))
		}
	}
}

// drillIsDue is true now and then, while a cloud without faults is sound. Its run would not test failover otherwise.
func (s *sim) drillIsDue() bool {
	return s.Failover != "" && !s.Profile.hasHostFaults() && s.chance(0.05) &&
		!slices.ContainsFunc(s.excuses, func(e *excuse) bool { return e.owner == nil })
}

func (s *sim) drill() {
	s.result.Operations++
	h := pick(s, s.hosts)
	s.killHost(h)
	s.after(10*time.Second, 15*time.Second, func() { s.must(s.cloud.RestartHost(h.name)) })
}

// killHost takes a host down, and starts to evacuate all its servers at once.
func (s *sim) killHost(h host) {
	lost := s.freeOn(h)
	s.must(s.cloud.SetDown(h.name, true))
	s.lose(HostFault, h.name, lost)
	books, _ := s.cloud.Host(h.name)
	k := &kill{host: h, id: books.ID, cause: s.excuses[len(s.excuses)-1]}
	if s.Failover != "" {
		s.result.Kills.All++
		s.kills = append(s.kills, k)
		s.watchKills()
	}
	for _, a := range s.cloud.Allocations(h.name) {
		if server, _ := s.cloud.Server(a.Server); !server.Busy && server.Status == simcloud.StatusActive {
			f := s.launchMove(s.cloud.StartEvacuate(server.ID, simcloud.Target{}), server, a.Resources.MemoryMB/gib)
			if s.Failover != "" && server.Host == h.name {
				f.flees = k
			}
		}
	}
}

// comesBeforeSlots is true of any server that leaves a failed host where all are protected. Where the
// spare is too small, as after several failures, such servers have the room and pools stay short.
func (s *sim) comesBeforeSlots(f *flight) bool {
	if s.Failover != reservations.ProtectAll || f.count > 0 {
		return false
	}
	server, _ := s.cloud.Server(f.op.ServerID())
	from, known := s.cloud.Host(server.Host)
	return known && !from.Usable()
}

// isProtected judges by the books. Of an owner that is beyond its commitment they do not say which servers are within it.
func (s *sim) isProtected(f *flight) bool {
	o := f.owner
	mayCount := o != nil && o.zone == f.flees.host.zone && !s.outsiders[f.op.ServerID()]
	return s.Failover == reservations.ProtectAll || mayCount && s.unused(o)-s.leftHolds(o) >= 0
}

// watchKills runs after each step. In the change in which the ledger learns of a kill, every slot must leave the host.
// That the new ones have their room is held against the books by checkSlotsAreReal.
func (s *sim) watchKills() {
	for _, f := range s.flights {
		if f.flees != nil && !s.isProtected(f) {
			f.flees = nil
		}
	}
	s.kills = slices.DeleteFunc(s.kills, func(k *kill) bool { return k.void || s.isSound(k.host) })
	for _, k := range s.kills {
		isOther := func(e *excuse) bool { return e != k.cause && e.host.zone == k.host.zone }
		if k.void = s.outage != NoCause || slices.ContainsFunc(s.excuses, isOther); k.void || k.noticed {
			continue
		}
		s.view(func(l *reservations.Ledger) {
			if status, _ := l.HostStatus(k.id); !status.Usable {
				s.judgeSlots(l, k)
				return
			}
			shown, _ := l.HostFailover(k.id)
			k.protected, k.pools = !shown.Exposed, nil
			for _, slot := range l.SlotsOn(k.id) {
				if l.PoolTotals(slot.Pool, s.clock.Now()).Short.IsZero() {
					k.pools = append(k.pools, slot.Pool)
				}
			}
		})
	}
}

func (s *sim) judgeSlots(l *reservations.Ledger, k *kill) {
	if k.noticed = true; !k.protected {
		return
	}
	s.result.Kills.Judged++
	for _, slot := range l.SlotsOn(k.id) {
		if slices.Contains(k.pools, slot.Pool) {
			s.violate(RuleFailover, "%s was protected, and %d GiB of %s's slots there were not replaced", k.host.name, slot.Kept[reservations.RAM]/gib, slot.Pool.Project)
		}
	}
	s.result.Kills.Replaced += len(k.pools)
}

// judgeEvacuation is called when an operation has ended.
func (s *sim) judgeEvacuation(f *flight) {
	s.watchKills()
	k := f.flees
	if k == nil || k.void || !k.protected || s.isSound(k.host) || s.deleted(f) || !s.isProtected(f) {
		return
	}
	if errors.Is(f.op.Err(), simcloud.ErrNoValidHost) {
		s.violate(RuleFailover, "%s was protected, and a server of %s with %d GiB found no host", k.host.name, f.project, f.size)
	} else if server, _ := s.cloud.Server(f.op.ServerID()); server.Host != k.host.name {
		s.result.Kills.Evacuated++
	}
}
