package main

import (
	"maps"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// checkpoint lets the cloud come to rest, and then compares the ledger with it exactly.
func (s *sim) checkpoint() {
	s.resting = true
	defer func() { s.resting = false }()
	for s.err == nil && len(s.flights)+len(s.timers) > 0 {
		s.step()
		if len(s.flights) > 0 {
			s.pass(stepTime)
		} else {
			s.pass(time.Second)
		}
	}
	if s.rest(75 * time.Second); s.err != nil {
		return
	}
	if damage, err := s.replicas[0].engine.Store().Verify(s.ctx, false); err != nil || len(damage) > 0 {
		s.violate(RuleTrue, "Redis differs from the mirror: %v %v", damage, err)
	}
	s.view(func(l *reservations.Ledger) {
		if holds := l.Holds(); len(holds) > 0 {
			s.violate(RuleTrue, "a hold is left: %+v", *holds[0])
		}
		largestFree := map[string]int64{}
		for _, h := range s.cloudHosts() {
			s.compareAllocations(l, h)
			s.compareDevices(l, h)
			status, _ := l.HostStatus(h.ID)
			s.comparePlaces(&status, h)
			if s.freePlaces(h.Name) > status.Extra.Slots.Of(reservations.Places) {
				largestFree[h.Zone] = max(largestFree[h.Zone], (h.Free().MemoryMB-status.Slots[reservations.MemoryMB])/gib)
			}
		}
		for _, o := range s.owners {
			s.comparePool(l, o, largestFree[o.zone])
		}
	})
}

func (s *sim) compareAllocations(l *reservations.Ledger, h simcloud.Host) {
	ours, theirs := map[string]int64{}, map[string]int64{}
	for _, a := range l.AllocationsOn(h.ID) {
		ours[a.Consumer+" of "+a.Project] = a.Size[reservations.MemoryMB]
	}
	for _, a := range s.cloud.Allocations(h.Name) {
		theirs[a.Consumer+" of "+a.ProjectID] = a.Resources.MemoryMB
	}
	if !maps.Equal(ours, theirs) {
		s.violate(RuleTrue, "%s has %v in the ledger and %v in Placement", h.Name, ours, theirs)
	}
}

func (s *sim) comparePool(l *reservations.Ledger, o *owner, largestFree int64) {
	var slots int64
	for _, slot := range l.SlotsOf(o.pool()) {
		slots += slot.Size[reservations.MemoryMB]
	}
	slots /= gib // Only the sum is whole, since a capped pool shares its RAM out in proportion.
	unused := max(o.committed-s.used(o), 0)
	want := o.roomFor(unused)
	state, reason := l.StateOf(l.Commitment(o.project))
	switch {
	case slots > s.mostSlots(o):
		s.violate(RuleTrue, "%s has %d GiB in slots and %d left to boot", o.project, slots, unused)
	case slots < want && state == reservations.StateAccepted:
		s.violate(RuleHealed, "%s has %d of %d GiB in slots and is shown as accepted", o.project, slots, want)
	case slots < want && o.isWhole():
		s.violate(RuleKeep, "%s has %d of %d GiB in slots, though nothing has got past us", o.project, slots, want)
	case slots < want && largestFree >= o.smallest():
		s.violate(RuleHealed, "%s is short (%s) while a host has %d GiB free", o.project, reason, largestFree)
	case state == reservations.StateAccepted:
		s.compareTerms(l, o)
		s.result.Whole++
		o.doubt = nil // Its slots are all there, and each has been held against the books.
	default:
		s.result.Reported++
	}
}
