package reservations

import "slices"

// Guard protects the slots in a call that cannot be sure of the ledger. An entitled server still
// gets its slot, but no slots are traded or borrowed.
type Guard struct {
	// MayGiveFreeRoom says whether a host that carries reserved room may give its free room.
	MayGiveFreeRoom func(hostID string) bool
	// HasChanged, if set, says whether a host is known to have servers that the ledger may not show.
	HasChanged func(hostID string) bool
}

// guardFreeRoom drops a host whose free room the call needs but must not have.
func (l *Ledger) guardFreeRoom(c *call, o *option) {
	h := o.host
	leaves := func(owed space) bool { return o.lacking(c.need).Fits(h.free().Sub(owed)) }
	switch {
	case !h.usable && !leaves(l.owedOnReturn(c, o)):
		o.withhold(RoomOwed)
	case len(c.owed) > 0 && !l.mayTakeOwedRoom(o, c.Size) && !leaves(c.owed[h]):
		o.withhold(RoomOwed)
	case c.Guard == nil:
	case l.carriesReservedRoom(h) && !c.Guard.MayGiveFreeRoom(h.id), !o.entitled(c.Size) && c.needsAllFreeRoom(h.zone):
		if !o.lacking(c.need).IsZero() {
			o.withhold(HostUnsure)
		} else {
			o.tier = tierMoveSlot // A move that fits its own pool's slot risks nobody else's.
		}
	}
}

// carriesReservedRoom includes room that has been cut out of a slot, but that Placement still shows as free.
func (l *Ledger) carriesReservedRoom(h *host) bool {
	return len(h.slots) > 0 || h.spare != nil || h.calendar != nil || slices.ContainsFunc(h.unclaimed, func(hold *Hold) bool {
		p := l.poolFor(hold.owner(), h)
		return p != nil && !p.committed().IsZero()
	})
}

// needsAllFreeRoom reports whether the call would leave a zone too little to replace the reserved
// room of the hosts that have changed. Any of that may have been built over.
func (c *call) needsAllFreeRoom(z *zone) bool {
	needed, known := c.atStake[z]
	if known || c.Guard.HasChanged == nil {
		return needed
	}
	var atStake, free space
	for _, h := range z.hosts {
		if c.Guard.HasChanged(h.id) {
			atStake = atStake.Add(h.slotted)
		} else if h.usable {
			free = free.Add(h.free().floor())
		}
	}
	needed = !atStake.Fits(free.Sub(c.need).floor())
	if c.atStake == nil {
		c.atStake = map[*zone]bool{}
	}
	c.atStake[z] = needed
	return needed
}
