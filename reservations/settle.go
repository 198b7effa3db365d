package reservations

import "slices"

// The budgets of one settle. What they leave undone, the planner's loop does.
const (
	// mostRepaired bounds the pools for which a whole zone is searched.
	mostRepaired = 64
	// mostOfferRounds bounds how often room that one pool lets go of is offered to the next.
	mostOfferRounds = 8
)

// pending is what a decision has left for settle to do.
type pending struct {
	// freed is room that pools' servers have let go of.
	freed []freedRoom
	// vacated has the hosts with room to offer to incomplete pools.
	vacated []*host
	// toRepair has the pools that must look for room in their whole zone.
	toRepair []*pool
	// spareShrank is set if some host has less shared spare than it had.
	spareShrank bool
	// toTopUp has the hosts whose devices or places have changed.
	toTopUp []*host
}

// freedRoom is room that a server, a migration or a hold has let go of.
type freedRoom struct {
	host  *host
	owner owner
	size  space
}

func (tx *Tx) free(hostID string, o owner, size space) {
	h := tx.host(hostID)
	tx.freed = append(tx.freed, freedRoom{h, o, size})
	tx.vacated = append(tx.vacated, h)
}

// settle restores the invariants after writes that have freed or overfilled room. It is part of the
// same change, so nobody sees room free that a pool is owed. Decide ends every decision with it;
// a method calls it earlier so that its caller already sees the outcome.
func (tx *Tx) settle() {
	tx.settleMembers()
	tx.settleBooked(false)
	tx.yieldSpare()
	tx.evictFromOverfullHosts()
	if tx.Stage() >= Planning {
		for _, h := range tx.toTopUp {
			tx.topUp(h)
		}
		for _, f := range tx.freed {
			tx.keep(f)
		}
		tx.forgetSharedUses()
	}
	tx.settleBooked(true)
	if tx.Stage() >= Planning {
		roomWasFreed := len(tx.vacated) > 0
		if roomWasFreed || tx.spareShrank {
			tx.serveEvacuees()
		}
		tx.repairFirstServed()
		tx.offerVacated()
		tx.mendSpare(roomWasFreed)
	}
	tx.pending = pending{}
}

func (tx *Tx) repairFirstServed() {
	if len(tx.toRepair) == 0 {
		return
	}
	tx.review()
	slices.SortFunc(tx.toRepair, tx.firstServed)
	pools := slices.Compact(tx.toRepair)
	for _, p := range pools[:min(len(pools), mostRepaired)] {
		where := tx.wholeZone(p)
		where.trade = tx.mayTradeInPassing()
		tx.repair(p, where)
		tx.repairFromSpare(p)
	}
}

func (tx *Tx) evictFromOverfullHosts() {
	var overfull []*host
	for h := range tx.touched.hosts {
		if !h.mustGive(space{}).IsZero() {
			overfull = append(overfull, h)
		}
	}
	slices.SortFunc(overfull, compareHosts)
	for _, h := range overfull {
		for _, p := range tx.evict(h, space{}, nil) {
			tx.emit(Event{Kind: SlotDisplaced, Pool: p.key, Host: h.id, Reason: "the host has less room than its slots"})
			tx.toRepair = append(tx.toRepair, p)
		}
	}
}

// keep lets a pool have what it has freed. If that leaves it short or scattered, it goes on to look elsewhere.
func (tx *Tx) keep(f freedRoom) {
	p := tx.poolFor(f.owner, f.host)
	if p == nil {
		return
	}
	tx.enrol(p)
	tx.keepFor(p, f)
	// The pool may have filled the gap with a running server, whose plain pool then needs the room.
	if plain := tx.pools[tx.plainKey(p.key)]; plain != nil && plain != p {
		tx.keepFor(plain, f)
	}
}

func (tx *Tx) keepFor(p *pool, f freedRoom) {
	if p.unused().IsZero() {
		return
	}
	if tx.suits(p, f.host) || !tx.anyHostSuits(p) {
		tx.keepInPlace(p, f.host, f.size)
	}
	if !tx.whole(p) {
		tx.toRepair = append(tx.toRepair, p)
	}
}

// keepInPlace adds freed room to the pool's slot there, up to the pool's shortfall. The room
// need not have the group's shape: it held one of the pool's servers, so it can hold such a server again.
func (tx *Tx) keepInPlace(p *pool, h *host, freed space) {
	if tx.capped(p) {
		tx.keepCapped(p, h, freed)
		return
	}
	var more Amount
	for _, r := range allResources {
		c := tx.coverage(p, r)
		short := c.shortfall()
		if !h.takesServers() || !tx.suits(p, h) { // A slot that only waits would not lessen the shortfall.
			short = c.unkept()
		}
		more[r] = max(min(short, freed.Charge()[r], tx.mostOn(p, h, r)-p.slot(h).Kept[r]), 0)
	}
	g, old := tx.groupOf(p), p.slot(h)
	slot, available := old, old.space().Add(h.free().floor())
	if g != nil && freed.extra.devices != "" { // Something else may have the devices by now.
		more = more.min(h.mostServedBy(g, available.extra).sub(old.Kept).floor())
	}
	slot.Kept = old.Kept.Add(more)
	wanted := old.space().Add(freed) // Without flavors we know no shape.
	if g != nil {
		wanted = h.ampleShape(g, slot.Kept)
	}
	slot.resize(wanted.min(available).max(old.space()))
	if slot.Kept = slot.Kept.min(slot.Size.Charge()).max(old.Kept); slot.Kept != old.Kept {
		tx.put(&slot)
	}
}

// offerVacated offers vacated room to the pools that are short, and then to those that
// are only scattered. What they let go of in return is offered in turn.
func (tx *Tx) offerVacated() {
	for round := 0; round < mostOfferRounds && len(tx.vacated) > 0; round++ {
		slices.SortFunc(tx.vacated, compareHosts)
		where := search{hosts: slices.DeleteFunc(slices.Compact(tx.vacated), func(h *host) bool { return !h.takesSlots() })}
		if tx.vacated = nil; len(where.hosts) == 0 {
			return
		}
		var scattered []*pool
		for _, p := range tx.incompletePools() {
			if tx.coverages(p).shortfall().IsZero() {
				scattered = append(scattered, p)
			} else if tx.couldUse(p, where) {
				tx.repair(p, where)
			}
		}
		for _, p := range scattered {
			// Free room that is too little by itself may do with a trade, but only until someone takes it.
			if where.trade = tx.mayTradeInPassing(); tx.couldUse(p, where) {
				tx.repair(p, where)
			}
		}
	}
}

// couldUse is a cheap test that spares most incomplete pools the work of a repair.
func (tx *Tx) couldUse(p *pool, where search) bool {
	if tx.capped(p) {
		return slices.ContainsFunc(where.hosts, func(h *host) bool { return tx.suits(p, h) && !h.free().floor().IsZero() })
	}
	g := tx.groupOf(p)
	for _, r := range allResources {
		c := tx.coverage(p, r)
		if g == nil || len(c.missing) == 0 {
			continue
		}
		least := c.leastUseful(g.sizes[r])
		for _, h := range where.hosts {
			if h.zone.name != p.key.Zone || h.free().floor().IsZero() {
				continue
			}
			room := h.free().Add(p.slot(h).space())
			if where.trade && h.free().ram() > 0 {
				room = h.open
			}
			if h.amountIn(g, r, room) >= least {
				return true
			}
		}
	}
	return false
}

// leastUseful is the least room on one host that would be a gain for an incomplete pool.
func (c *coverage) leastUseful(sizes sizeList) int64 {
	if c.shortfall() > 0 {
		return sizes.smallest()
	}
	smallestMissing := c.missing[len(c.missing)-1].size
	if size := c.nextFragmentSize(sizes); size > 0 {
		return min(smallestMissing, size)
	}
	return smallestMissing
}
