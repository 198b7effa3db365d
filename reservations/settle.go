package reservations

import (
	"cmp"
	"maps"
	"slices"
)

// freed is room that a server, a migration or a hold has let go of.
type freed struct {
	host           *host
	project, group string
	size           Resources
}

func (tx *Tx) free(hostID, project, group string, size Resources) {
	h := tx.host(hostID)
	tx.freed = append(tx.freed, freed{h, project, group, size})
	tx.vacated = append(tx.vacated, h)
}

// mostMended bounds the pools for which one change searches a zone. The planner sees to the rest.
const mostMended = 64

// settle ends a decision that has freed or overfilled room. It is part of the same
// change, so nobody sees room free that a pool is owed.
func (tx *Tx) settle() {
	for _, h := range slices.SortedFunc(maps.Keys(tx.touched.hosts), compareHosts) {
		for _, p := range tx.evict(h, Resources{}, nil) {
			tx.emit(Event{Kind: SlotDisplaced, Pool: p.key, Host: h.id, Reason: "the host has less room than its slots"})
			tx.unserved = append(tx.unserved, p)
		}
	}
	if tx.Stage() >= Planning {
		for _, f := range tx.freed {
			tx.keep(f)
		}
		slices.SortFunc(tx.unserved, comparePools)
		unserved := slices.Compact(tx.unserved)
		for _, p := range unserved[:min(len(unserved), mostMended)] {
			tx.mend(p, tx.zone(p.key.Zone).ordered(), tx.trades < triesPerTrade)
		}
		tx.offerVacated()
	}
	tx.freed, tx.vacated, tx.unserved = nil, nil, nil
}

// keep lets a pool have what it has freed: in place, whatever its shape, up to its shortfall.
// If that leaves it short or scattered, it goes on to look elsewhere.
func (tx *Tx) keep(f freed) {
	h := f.host
	if h.zone == nil {
		return
	}
	p := tx.pools[PoolKey{f.project, f.group, h.zone.name}]
	if p == nil || p.unused().IsZero() {
		return
	}
	defer func() {
		if !tx.whole(p) {
			tx.unserved = append(tx.unserved, p)
		}
	}()
	if !tx.suits(p, h) {
		return
	}
	var more Amount
	for _, r := range allResources {
		fit := tx.fit(p, r)
		short := fit.short()
		if !h.usable {
			for _, stranded := range fit.stranded {
				short -= p.slots[stranded].Kept[r]
			}
		}
		more[r] = max(min(short, f.size.Charge()[r]), 0)
	}
	old := p.slot(h)
	slot := old
	slot.Kept = old.Kept.Add(more)
	slot.Size = h.shape(tx.groups[f.group], slot.Kept).min(old.Size.Add(h.free().floor())).max(old.Size)
	if slot.Kept = slot.Kept.min(slot.Size.Charge()).max(old.Kept); slot.Kept != old.Kept {
		tx.put(&slot)
	}
}

// needyPools returns the pools that lack pieces, those that have waited longest first.
func (l *Ledger) needyPools() []*pool {
	l.review()
	waiting := func(p *pool) int64 {
		if p.record == nil || p.record.ShortSince.IsZero() {
			return 1 << 62
		}
		return p.record.ShortSince.UnixMilli()
	}
	return slices.SortedFunc(maps.Keys(l.needy), func(a, b *pool) int {
		return cmp.Or(cmp.Compare(waiting(a), waiting(b)), comparePools(a, b))
	})
}

// offerVacated offers vacated room to the pools that are short, and then to those that
// are only scattered. What they let go of in return is offered in turn.
func (tx *Tx) offerVacated() {
	const mostRounds = 8
	for round := 0; round < mostRounds && len(tx.vacated) > 0; round++ {
		slices.SortFunc(tx.vacated, compareHosts)
		hosts := slices.Compact(tx.vacated)
		tx.vacated = nil
		var scattered []*pool
		for _, p := range tx.needyPools() {
			if fits := tx.fits(p); fits[RAM].short()+fits[Cores].short() == 0 {
				scattered = append(scattered, p)
			} else if tx.couldUse(p, hosts, false) {
				tx.mend(p, hosts, false)
			}
		}
		for _, p := range scattered {
			// Free room that is too little by itself may do with a trade, but only until someone takes it.
			mayTrade := tx.trades < triesPerTrade
			if tx.couldUse(p, hosts, mayTrade) {
				tx.mend(p, hosts, mayTrade)
			}
		}
	}
}

// couldUse is a cheap test that spares most needy pools the work of mending.
func (tx *Tx) couldUse(p *pool, hosts []*host, mayTrade bool) bool {
	g := tx.groups[p.key.Group]
	for _, r := range allResources {
		f := tx.fit(p, r)
		if g == nil || len(f.missing) == 0 {
			continue
		}
		least := f.missing[len(f.missing)-1].size
		if f.short() > 0 {
			least = g.ladders[r][0].size
		} else if size := f.nextGathering(g.ladders[r]); size > 0 {
			least = min(least, size)
		}
		for _, h := range hosts {
			room := h.free().Add(p.slot(h).Size)
			if mayTrade && h.free()[MemoryMB] > 0 {
				room = h.open
			}
			if h.zone != nil && h.zone.name == p.key.Zone && h.worth(g, r, room) >= least {
				return true
			}
		}
	}
	return false
}

// evict shrinks slots on a host until need is free there and no class has more in
// slots than is open. It spares one pool, and returns those that gave way.
func (tx *Tx) evict(h *host, need Resources, spare *pool) (victims []*pool) {
	for {
		lack := need.Add(h.slotted).Sub(h.open).min(h.slotted).floor()
		if lack.IsZero() {
			return victims
		}
		p, piece := tx.cheapestPiece(h, lack, spare)
		if p == nil {
			return victims
		}
		tx.shrink(p, h, piece, p.slots[h].Size)
		if !slices.Contains(victims, p) {
			victims = append(victims, p)
		}
	}
}

// cheapestPiece picks what its pool will miss least: loose room, or else the smallest piece.
func (tx *Tx) cheapestPiece(h *host, lack Resources, spare *pool) (victim *pool, piece Amount) {
	var least int64
	for _, slot := range h.slots {
		p := tx.pools[slot.Pool]
		if p == spare || slot.Size.min(lack).IsZero() {
			continue
		}
		var by Amount
		var cost int64
		for _, r := range allResources {
			s, steps := tx.fit(p, r).share(h), tx.cutLadder(p.key, r)
			switch {
			case s == nil:
				by[r] = slot.Kept[r]
			case s.loose() > 0:
				by[r] = min(s.loose(), steps[0].size)
			default:
				by[r] = s.smallest
				cost = max(cost, steps.shape(s.smallest)[MemoryMB])
			}
		}
		if victim == nil || cost < least || cost == least && comparePools(p, victim) < 0 {
			victim, piece, least = p, by, cost
		}
	}
	return victim, piece
}
