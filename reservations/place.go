package reservations

import (
	"cmp"
	"container/heap"
	"slices"
)

// placer finds hosts for the missing pieces of one pool, in one resource.
type placer struct {
	tx       *Tx
	pool     *pool
	resource Resource
	group    *Group
	// hosts are those that the pool may have new slots on.
	hosts []*host
	// assigned is the part of each slot that is spoken for. The rest can be grown into a piece.
	assigned map[*host]int64
	// pack fills hosts one by one instead of spreading.
	pack bool
}

func (tx *Tx) newPlacer(p *pool, r Resource, among []*host) *placer {
	pl := &placer{
		tx: tx, pool: p, resource: r, group: tx.groups[p.key.Group],
		hosts: tx.hostsFor(p, among), assigned: map[*host]int64{},
	}
	for _, s := range tx.fit(p, r).shares {
		pl.assigned[s.host] = s.assigned
	}
	return pl
}

// hostsFor returns those of the hosts that the pool may have new slots on.
func (l *Ledger) hostsFor(p *pool, among []*host) []*host {
	hosts := make([]*host, 0, len(among))
	for _, h := range among {
		if h.takesSlots() && l.suits(p, h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// place finds room for as many of the pieces as it can, and returns how many are left.
func (pl *placer) place(want pieces) (left int64) {
	var own []*host
	for _, h := range pl.hosts {
		if s := pl.pool.slots[h]; s != nil && pl.hasSpare(h, s) {
			own = append(own, h)
		}
	}
	calm := func(h *host) Resources { return h.free().Sub(h.yielding) }
	for _, pass := range []struct {
		hosts []*host
		room  func(*host) Resources
		most  int64
	}{
		{own, func(*host) Resources { return Resources{} }, want.count}, // Room kept for the other resource.
		{own, calm, 1}, // Loose room that a little more makes whole.
		{pl.hosts, calm, want.count},
		{pl.hosts, (*host).free, want.count},
	} {
		if want.count > 0 {
			want.count -= pl.spread(want, pass.hosts, pass.room, pass.most)
		}
	}
	return want.count
}

// mostRoom returns the most that any one host can add to what is assigned to it.
func (pl *placer) mostRoom() (most int64) {
	for _, h := range pl.hosts {
		most = max(most, h.worth(pl.group, pl.resource, h.free().floor().Add(pl.pool.slot(h).Size))-pl.assigned[h])
	}
	return most
}

// hasSpare reports whether a slot has room beyond the pieces assigned to it.
func (pl *placer) hasSpare(h *host, s *Slot) bool {
	return max(s.Kept[pl.resource], h.worth(pl.group, pl.resource, s.Size)) > pl.assigned[h]
}

// spread puts pieces on the hosts where the pool has least, best fit among equals.
func (pl *placer) spread(want pieces, hosts []*host, room func(*host) Resources, most int64) (placed int64) {
	queue := spots{pack: pl.pack}
	for _, h := range hosts {
		free, assigned := room(h).floor(), int64(0)
		usable := free
		if s := pl.pool.slots[h]; s != nil {
			usable, assigned = free.Add(s.Size), pl.assigned[h]
		}
		steps := h.ladder(pl.group, pl.resource)
		if steps.top() < want.size {
			continue
		}
		if n := (steps.worth(h.orShared(usable)) - assigned) / want.size; n > 0 {
			queue.list = append(queue.list, spot{host: h, assigned: assigned, free: free[MemoryMB], room: min(n, most)})
		}
	}
	heap.Init(&queue)

	var chosen []*host
	totals := map[*host]int64{}
	for placed < want.count && queue.Len() > 0 {
		best := &queue.list[0]
		n := min(best.room, max((want.count-placed)/int64(queue.Len()), 1))
		if pl.pack {
			n = min(best.room, want.count-placed)
		}
		best.room, best.assigned, placed = best.room-n, best.assigned+n*want.size, placed+n
		if totals[best.host] == 0 {
			chosen = append(chosen, best.host)
		}
		if totals[best.host] = best.assigned; best.room == 0 {
			heap.Pop(&queue)
		} else {
			heap.Fix(&queue, 0)
		}
	}
	for _, h := range chosen {
		pl.grow(h, totals[h])
	}
	return placed
}

// grown returns the pool's slot on a host as it would be with so much assigned to it.
func (pl *placer) grown(h *host, assigned int64) Slot {
	var amount Amount
	amount[pl.resource] = assigned
	slot := pl.pool.slot(h)
	slot.Kept, slot.Size = slot.Kept.max(amount), slot.Size.max(h.shape(pl.group, amount))
	return slot
}

func (pl *placer) grow(h *host, assigned int64) {
	slot := pl.grown(h, assigned)
	pl.assigned[h] = assigned
	pl.tx.put(&slot)
}

// freeze leaves the slots as they are, so that every further piece is new room.
func (pl *placer) freeze() {
	for h, s := range pl.pool.slots {
		pl.assigned[h] = s.Kept[pl.resource]
	}
}

type spot struct {
	host                 *host
	assigned, free, room int64
}

// spots is a heap with the best host first.
type spots struct {
	list []spot
	pack bool
}

func (s *spots) Len() int      { return len(s.list) }
func (s *spots) Swap(i, j int) { s.list[i], s.list[j] = s.list[j], s.list[i] }
func (s *spots) Push(x any)    { s.list = append(s.list, x.(spot)) }

func (s *spots) Pop() any {
	s.list = s.list[:len(s.list)-1]
	return nil
}

func (s *spots) Less(i, j int) bool {
	a, b := &s.list[i], &s.list[j]
	switch {
	case a.assigned != b.assigned && !s.pack:
		return a.assigned < b.assigned
	case a.free != b.free:
		return a.free < b.free
	}
	return a.host.id < b.host.id
}

// shrink takes an amount off a pool's slot, and keeps at most limit as its room.
func (tx *Tx) shrink(p *pool, h *host, by Amount, limit Resources) {
	old := p.slots[h]
	if old == nil {
		return
	}
	slot := *old
	slot.Kept = slot.Kept.sub(by).floor()
	slot.Size = slot.Size.min(limit.floor()).min(h.shape(tx.groups[p.key.Group], slot.Kept))
	if slot.Kept = slot.Kept.min(slot.Size.Charge()); slot.Kept.IsZero() {
		tx.remove(old)
	} else {
		tx.put(&slot)
	}
	tx.vacated = append(tx.vacated, h)
}

// trim gives up what a pool keeps beyond its need, smallest first. Slots on a host
// that is down stay for as long as nothing replaces them.
func (tx *Tx) trim(p *pool, r Resource) {
	f := tx.fit(p, r)
	drop := func(h *host, n int64) {
		if slot := p.slots[h]; slot != nil && n > 0 {
			var by Amount
			by[r] = n
			tx.shrink(p, h, by, slot.Size)
		}
	}
	for _, h := range f.foreign {
		drop(h, MaxAmount)
	}
	allowed := f.short()
	for _, h := range f.stranded {
		kept := p.slot(h).Kept[r]
		drop(h, kept-allowed)
		allowed = max(allowed-kept, 0)
	}
	surplus := f.kept - f.want
	if surplus <= 0 {
		return
	}
	shares := slices.Clone(f.shares)
	slices.SortStableFunc(shares, func(a, b share) int {
		return cmp.Or(cmp.Compare(min(a.sound, 1), min(b.sound, 1)), cmp.Compare(a.loose(), b.loose()))
	})
	for _, s := range shares {
		n := min(s.loose(), surplus)
		drop(s.host, n)
		surplus -= n
	}
}
