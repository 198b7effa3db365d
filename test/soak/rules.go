package main

import (
	"slices"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// The rules that a run can find broken.
const (
	RuleAnswer   = "a valid call gets no error"
	RuleCovered  = "a covered boot is never refused"
	RuleShown    = "a slot that the ledger shows can be booted into"
	RuleOversale = "no oversale"
	RuleSlots    = "no slot is taken by another project"
	RuleKeep     = "a pool keeps what it frees"
	RuleBatch    = "a batch is applied whole or not at all"
	RuleAccepted = "what is accepted has room"
	RuleHealed   = "what gets past us is healed or reported"
	RuleTrue     = "at rest the ledger agrees with the cloud"
)

// whyUncovered returns NoCause if the books alone prove that an entitled boot has a slot. They know
// of no slots, but a pool that is whole has room for its smallest flavor, if that divides the others,
// and for a server that it has just deleted.
func (s *sim) whyUncovered(f *flight, justFreed int64) Cause {
	o := f.owner
	spare := s.unused(o) - s.moving(o)
	fitsAnySlot := o.divisible() && !o.mayLackPlaces && f.size == o.smallest()
	switch {
	case s.outage != NoCause:
		return s.outage
	case o.doubt != nil:
		return o.doubt.cause
	case spare < 0 || !s.isWithinCap(o, s.moving(o)):
		return OwnMove
	case spare < s.leftHolds(o) || !s.isWithinCap(o, s.moving(o)+s.leftHolds(o)):
		return LeftHold
	case !fitsAnySlot && f.size > justFreed:
		return Scattered
	}
	return NoCause
}

// missesAHost reports whether a host has room that Nova has not offered: Placement names its
// candidates once, before the hook is called. The slot may lie there.
func (s *sim) missesAHost(f *flight, zone string) bool {
	var offered []string
	if calls := f.op.Calls(); len(calls) > 0 {
		offered = calls[0].Offered
	}
	hosts := s.cloudHosts()
	free := s.free(hosts)
	for _, h := range hosts {
		if h.Zone == zone && h.Usable() && free[h.Name] >= f.size && s.freePlaces(h.Name) > 0 && !slices.Contains(offered, h.Name) {
			return true
		}
	}
	return false
}

// watchCovered is called before a stage of an entitled boot's scheduling. What it returns is called
// after, with whether the boot has been refused. Others may go on meanwhile, and excuse it only
// by what they do to its own pool.
func (s *sim) watchCovered(f *flight) func(refused bool) {
	o := f.owner
	justFreed, events := o.justFreed, o.events
	if slices.ContainsFunc(s.flights, func(other *flight) bool { return other.owner == o && other.running }) {
		justFreed = 0 // That call may be taking it.
	}
	cause := s.whyUncovered(f, justFreed)
	return func(refused bool) {
		if o.events-events > f.eventsInStage {
			justFreed = 0
		}
		if cause == NoCause {
			cause = s.whyUncovered(f, justFreed)
		}
		if cause == NoCause && s.missesAHost(f, o.zone) {
			cause = NotOffered
		}
		if f.cause = cause; cause == NoCause && refused && !s.deleted(f) {
			s.violate(RuleCovered, "%s asked for %d GiB, and has %d more to boot", o.project, f.size, s.unused(o))
		}
	}
}

// showsSlot reports whether the ledger says that a request fits its pool's slot on a host that Nova offers.
// That adds the boots of which the books cannot tell, such as large flavors of a pool that mixes them.
func (s *sim) showsSlot(o *owner, req *reservations.Request) (shows bool) {
	if o == nil {
		return false
	}
	s.view(func(l *reservations.Ledger) {
		if !o.terms.IsZero() && (req.Move || !l.Entitles(req)) {
			return // The slots of a pool with terms are only for the servers that it still has a place for.
		}
		shows = slices.ContainsFunc(l.SlotsOf(o.pool()), func(slot *reservations.Slot) bool {
			node := l.Host(slot.Host).Service.Node
			lost, _ := s.excused(onHost(node))
			offered := slices.ContainsFunc(req.Hosts, func(c reservations.Candidate) bool { return c.Node == node })
			hasPlace := s.serverLimit == 0 || slot.Extra.Of(reservations.Places) > 0
			return offered && lost == 0 && hasPlace && req.Size.Fits(slot.Size)
		})
	})
	return shows
}

// checkSlotsAreReal holds every slot against the room that its host has by the cloud's books.
func (s *sim) checkSlotsAreReal() {
	hosts := s.cloudHosts()
	free := s.free(hosts)
	s.view(func(l *reservations.Ledger) {
		for _, h := range hosts {
			status, _ := l.HostStatus(h.ID)
			slots := status.Slots[reservations.MemoryMB]/gib + s.spareGiB(h, status)
			if slots > 0 && s.judge(slots-max(free[h.Name], 0), onHost(h.Name)) {
				s.violate(RuleSlots, "%s has %d GiB in slots and spare, and room for %d", h.Name, slots, free[h.Name])
			}
			s.result.Taken += float64(min(h.Used.MemoryMB+slots*gib, h.Capacity.MemoryMB))
			s.result.Capacity += float64(h.Capacity.MemoryMB)
		}
	})
}

// checkGrant judges our first host by the cloud's books alone.
func (s *sim) checkGrant(f *flight) {
	if over := -s.free(s.cloudHosts())[f.granted]; s.judge(over, onHost(f.granted)) {
		s.violate(RuleOversale, "%s is granted %d GiB past its capacity", f.granted, over)
	}
	if s.comesBeforeSlots(f) {
		return
	}

	// An owner is a stranger for the part of a request that goes beyond its commitment.
	zone, beyond := s.hostNamed(f.granted).zone, f.size
	if o := f.owner; o != nil && o.zone == zone {
		beyond = min(max(s.used(o)+s.ownFlights(o, (*flight).grantedSize)-o.committedAtMost, 0), f.size)
	}
	if f.booking != nil {
		beyond = 0
	}
	// What remains must be enough for all that the owners have yet to boot. A pool that may be
	// short already counts only if it could have used this room.
	missing := s.lacking(zone, func(o *owner) bool { return o.isWhole() || beyond >= o.smallest() })
	if s.judge(missing, inZone(zone)) {
		s.violate(RuleKeep, "%s got %d GiB on %s, after which owners lack %d GiB", f.project, f.size, f.granted, missing)
	}
	s.endDoubts(zone, beyond)
}

// isWhole reports whether the books know that all of the pool's room is kept.
func (o *owner) isWhole() bool { return o.doubt == nil && o.divisible() && !o.mayLackPlaces }
