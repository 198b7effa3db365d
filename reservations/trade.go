package reservations

import (
	"cmp"
	"slices"
)

// Each try at a trade searches the zone for the pools that give way, so tries are limited.
const (
	triesPerTrade    = 8
	triesPerDecision = 48
)

// offer is a host on which other pools' slots stand in the way.
type offer struct {
	host *host
	// need is the free room wanted there.
	need Resources
}

// trade clears room on one of the hosts, lets take use it, and finds other places for
// the slots that were there: often the loose room that the pool gives up in return.
// It stands only if take succeeds and no other pool is worse off.
func (tx *Tx) trade(p *pool, offers []offer, unharmed func(now, before *fit) bool, take func(*host) bool) bool {
	for _, o := range tx.likeliest(p, offers) {
		if tx.trades++; tx.trades > triesPerDecision {
			return false
		}
		before := map[*pool]*[2]fit{}
		for _, s := range o.host.slots {
			other := tx.pools[s.Pool]
			before[other] = tx.fits(other)
		}
		start := tx.savepoint()
		victims := tx.evict(o.host, o.need, p)
		fair := o.need.Fits(o.host.free()) && !slices.ContainsFunc(victims, tx.inBatch) && take(o.host)
		for _, v := range victims {
			if fair {
				tx.mend(v, tx.zone(v.key.Zone).ordered(), false)
				fair = unharmed(tx.fit(v, RAM), &before[v][RAM]) && unharmed(tx.fit(v, Cores), &before[v][Cores])
			}
		}
		if fair {
			return true
		}
		tx.rollback(start)
	}
	return false
}

// likeliest picks the offers most worth a try: those where only small or loose pieces
// are in the way, and then those where least has to go.
func (tx *Tx) likeliest(p *pool, offers []offer) []offer {
	type scored struct {
		offer
		hard, lack int64
	}
	var list []scored
	for _, o := range offers {
		h := o.host
		own := p.slot(h).Size
		if !o.need.Fits(h.open.Sub(own)) {
			continue
		}
		lack := o.need[MemoryMB] - h.free()[MemoryMB]
		hard := lack
		for _, s := range h.slots {
			if other := tx.pools[s.Pool]; other != p {
				hard -= tx.movable(other, h, o.need[MemoryMB]+own[MemoryMB])
			}
		}
		list = append(list, scored{o, max(hard, 0), lack})
	}
	slices.SortStableFunc(list, func(a, b scored) int { return cmp.Or(cmp.Compare(a.hard, b.hard), cmp.Compare(a.lack, b.lack)) })
	best := make([]offer, min(len(list), triesPerTrade))
	for i := range best {
		best[i] = list[i].offer
	}
	return best
}

// movable estimates the RAM that a pool has on a host in loose room and in pieces below a size.
func (tx *Tx) movable(p *pool, h *host, below int64) int64 {
	s := tx.fit(p, RAM).share(h)
	if s == nil {
		return 0
	}
	small := s.loose()
	for _, piece := range tx.cutLadder(p.key, RAM).cut(s.assigned) {
		if piece.size < below {
			small += piece.size * piece.count
		}
	}
	return small
}

// tradeForPiece gets a pool a piece of a size on one host, if that is a gain for it.
func (tx *Tx) tradeForPiece(p *pool, r Resource, size int64, among []*host) bool {
	if tx.trades >= triesPerDecision {
		return false
	}
	before, pl := tx.fit(p, r), tx.newPlacer(p, r, among)
	var offers []offer
	for _, h := range pl.hosts {
		if own := p.slot(h).Size; h.slotted != own && h.ladder(pl.group, r).top() >= size {
			offers = append(offers, offer{h, pl.grown(h, pl.assigned[h]+size).Size.Sub(own)})
		}
	}
	return tx.trade(p, offers, (*fit).noWorseThan, func(h *host) bool {
		slot := pl.grown(h, pl.assigned[h]+size)
		tx.put(&slot)
		tx.trim(p, r)
		return tx.fit(p, r).betterThan(before)
	})
}
