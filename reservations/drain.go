package reservations

import (
	"cmp"
	"maps"
	"slices"
)

// Drain is what would happen if some hosts went.
type Drain struct {
	// Moves has the hosts' servers, largest first.
	Moves []DrainMove
	// Short has the pools that the drain leaves without their target pieces, as they would be.
	Short []PoolStatus
	// Bookings has those that had room on the hosts, and would be at risk.
	Bookings []*Booking
}

// DrainMove is a server on a drained host, and where it could go.
type DrainMove struct {
	Allocation
	To string // A provider ID, or empty if no host has room.
	// FromSpare is set if that room is kept for failover.
	FromSpare bool
}

// PreviewDrain plays a drain through in the order of a real one: the hosts are disabled,
// the planner moves their slots, and then their servers leave. The decision that calls it
// may look at the outcome but must be thrown away, since it records moves that Nova has not made.
func (tx *Tx) PreviewDrain(hostIDs []string) Drain {
	var hosts []*host
	exposed := map[*pool]bool{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(hostIDs))) {
		if tx.Host(id) != nil {
			hosts = append(hosts, tx.hosts[id])
			for _, slot := range tx.hosts[id].slots {
				exposed[tx.pools[slot.Pool]] = true
			}
		}
	}
	before := map[*pool]*coverages{}
	for _, p := range tx.incompletePools() {
		before[p] = tx.coverages(p)
	}

	for _, h := range hosts {
		disabled := *h.facts
		disabled.Service.Enabled = false
		tx.put(&disabled)
	}
	tx.serveEvacuees()
	repair := func(pools map[*pool]bool) {
		for _, p := range slices.SortedFunc(maps.Keys(pools), comparePools) {
			tx.repair(p, tx.wholeZone(p).withTrades())
			tx.repairFromSpare(p)
		}
	}
	repair(exposed)
	booked := map[string]bool{}
	for _, h := range hosts {
		for _, b := range tx.BookingsOn(h.id) {
			booked[b.ID] = true
		}
		tx.MoveBookings(h.id)
	}
	var drain Drain
	drawnOn := map[*pool]bool{}
	for _, a := range tx.residents(hosts) {
		tx.checkpoint()
		move := DrainMove{Allocation: *a}
		var slotOf *pool
		to, _ := tx.takePlace(a.Consumer)
		if move.FromSpare = to != nil; to == nil {
			to = tx.unfilledPieceOf(a.Consumer)
		}
		if to == nil {
			to, slotOf = tx.destination(a)
		}
		if to != nil {
			moved, size := *a, to.own(tx.needToMove(a))
			moved.Host, moved.Size, moved.Extra, move.To = to.id, size.Resources, size.extra, to.id
			if slotOf != nil {
				tx.takeSlotIfFull(slotOf, to, size)
				exposed[slotOf], drawnOn[slotOf] = true, true
			}
			tx.put(&moved)
			tx.remove(a)
			if tx.members[a.Consumer] != nil {
				tx.settleBooked(false)
			}
		}
		drain.Moves = append(drain.Moves, move)
	}
	repair(drawnOn) // The moves have freed no usable room, so the others would find nothing new.

	for _, p := range tx.incompletePools() {
		was, now := before[p], tx.coverages(p)
		if was == nil || exposed[p] || !now[RAM].noWorseThan(&was[RAM]) || !now[Cores].noWorseThan(&was[Cores]) {
			drain.Short = append(drain.Short, tx.status(p, tx.now))
		}
	}
	slices.SortFunc(drain.Short, func(a, b PoolStatus) int { return a.Compare(b.PoolKey) })
	for _, id := range slices.Sorted(maps.Keys(booked)) {
		if b := tx.bookings[id]; tx.RiskOfBooking(b) != nil {
			drain.Bookings = append(drain.Bookings, b)
		}
	}
	tx.pending = pending{} // Settling a change that is thrown away would be wasted work.
	return drain
}

// residents returns the allocations that would have to leave the hosts, largest first.
// Those of migrations, and those that an evacuation left behind, have left already.
func (l *Ledger) residents(hosts []*host) (list []*Allocation) {
	for _, h := range hosts {
		for _, a := range h.allocations {
			if a.Moving == "" && !l.evacuatedFrom(l.instances[a.Instance()], h) {
				list = append(list, a)
			}
		}
	}
	slices.SortFunc(list, func(a, b *Allocation) int {
		return cmp.Or(slices.Compare(b.Size[:], a.Size[:]), cmp.Compare(a.Consumer, b.Consumer), cmp.Compare(a.Host, b.Host))
	})
	return list
}

// destination finds the tightest free room for a server in its zone or, as in a real move,
// room in its own pool's slot when there is none. Cordoned hosts are about to go too.
func (l *Ledger) destination(a *Allocation) (to *host, slotOf *pool) {
	z := l.hosts[a.Host].zone
	p := l.poolFor(a.owner(), l.hosts[a.Host])
	tenant := l.policy.tenant(&Commitment{PoolKey: PoolKey{Project: a.Project}})
	if p != nil && p.key.Project == a.Project {
		tenant = *l.tenantOf(p)
	} else if p != nil {
		tenant = l.tenantOfSharer(a.Project)
	}
	flavor, known := l.flavorOf(a)
	need := l.needToMove(a)
	tightest := func(room func(*host) space) (best *host) {
		for _, h := range z.ordered() {
			// On a full cloud nearly every host fails here, before anything is looked up.
			if ram := room(h).ram(); ram < a.Size[MemoryMB] || best != nil && ram >= room(best).ram() || !h.takesSlots() {
				continue
			}
			size := h.own(need)
			hasClasses := size.Charge() == a.Size.Charge() && size.Resources.Fits(h.facts.Inventory.MaxUnit) && h.hasDevicesFor(need)
			isNew := h.allocations[a.Consumer] == nil && (p == nil || l.mostOn(p, h, RAM) > 0)
			if size.Fits(room(h)) && hasClasses && isNew && tenant.mayUse(h) && (!known || h.accepts(flavor)) {
				best = h
			}
		}
		return best
	}
	free := func(h *host) space {
		if p != nil && l.fullOn(p, h) {
			return space{} // The server could go there only in place of a piece.
		}
		return h.free()
	}
	if to = tightest(free); to != nil || p == nil || len(p.slots) == 0 {
		return to, nil
	}
	return tightest(func(h *host) space { return h.free().Add(p.slot(h).space()) }), p
}

// needToMove is what the server that has an allocation asks of another host.
func (l *Ledger) needToMove(a *Allocation) space {
	if f, known := l.flavorOf(a); known && a.Extra.devices != "" && f.hasDevices {
		return l.need(f, a.Size) // Another host may have other cards that will do.
	}
	return a.space()
}

// flavorOf finds a server's flavor, unless Nova has deleted it, or has neither listed the server nor asked us for its host.
func (l *Ledger) flavorOf(a *Allocation) (Flavor, bool) {
	if in, g := l.instances[a.Consumer], l.groups[l.presentGroup(a.Group)]; in != nil && g != nil {
		var name string
		if hold := in.holdOn(a.Host); hold != nil {
			name = hold.Flavor
		} else if in.server != nil {
			name = in.server.Flavor
		}
		if i := slices.IndexFunc(g.Flavors, func(f Flavor) bool { return f.Name == name }); i >= 0 {
			f := g.Flavors[i]
			if a.Size[DiskGB] < f.Size(false)[DiskGB] {
				f.RootGB = 0 // It boots from a volume.
			}
			return f, true
		}
	}
	return Flavor{}, false
}
