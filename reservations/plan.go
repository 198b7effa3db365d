package reservations

import (
	"maps"
	"slices"
	"time"
)

// PoolsToPlan returns the pools that have something to give up or record, and those
// that only lack pieces, which another try may or may not find.
func (l *Ledger) PoolsToPlan() (untidy, needy []PoolKey) {
	l.review()
	for _, p := range slices.SortedFunc(maps.Keys(l.untidy), comparePools) {
		untidy = append(untidy, p.key)
	}
	for _, p := range l.needyPools() {
		if _, listed := l.untidy[p]; !listed {
			needy = append(needy, p.key)
		}
	}
	return untidy, needy
}

// Plan brings a pool as near to its proper cut as there is room for. It does nothing
// until every source has been read.
func (tx *Tx) Plan(key PoolKey) {
	tx.begin(StepPlan)
	p := tx.pools[key]
	if p == nil || tx.Stage() < Planning {
		return
	}
	tx.mend(p, tx.zone(key.Zone).ordered(), true)
	tx.settle()
	tx.keepBooks(p)
}

// mend recuts a pool in both resources, using only the given hosts for new room.
func (tx *Tx) mend(p *pool, among []*host, mayTrade bool) {
	for _, r := range allResources {
		if tx.trim(p, r); tx.fit(p, r).short() == 0 && tx.inBatch(p) {
			continue
		}
		tx.recut(p, r, among, mayTrade, false)
		tx.fill(p, r, among)
		tx.gather(p, r, among, mayTrade)
	}
}

// inBatch reports whether one of the pool's creates of N may be under way. Its later calls are
// offered only the hosts of its first answer, so the slots must stay where they are.
func (tx *Tx) inBatch(p *pool) bool {
	for _, holds := range tx.batches {
		recent := func(h *Hold) bool { return tx.now.Sub(h.Created) < batchPause }
		if holds[0].Project == p.key.Project && holds[0].Group == p.key.Group && slices.ContainsFunc(holds, recent) {
			return true
		}
	}
	return false
}

// batchPause is the longest that Nova is expected to take between two calls of a create of N.
const batchPause = 5 * time.Second

// recut places the missing pieces and lets go of the loose room that they replace.
// Both happen in one change, so the pool is never without either.
func (tx *Tx) recut(p *pool, r Resource, among []*host, mayTrade, pack bool) {
	before := tx.fit(p, r)
	if len(before.missing) == 0 || tx.groups[p.key.Group] == nil {
		return
	}
	start := tx.savepoint()
	pl := tx.newPlacer(p, r, among)
	pl.pack = pack
	for _, want := range before.missing {
		pl.place(want)
	}
	tx.trim(p, r)
	if after := tx.fit(p, r); after.deficit() >= before.deficit() || !after.betterThan(before) {
		tx.rollback(start)
	}
	trade := func(want pieces) bool { return tx.tradeForPiece(p, r, want.size, among) }
	for mayTrade && slices.ContainsFunc(tx.fit(p, r).missing, trade) {
		tx.recut(p, r, among, false, pack)
	}
}

// gather draws loose room together on one host, short of a whole piece. On a full cloud room
// is freed a little at a time, and a pool that waited for a whole piece would wait for ever.
func (tx *Tx) gather(p *pool, r Resource, among []*host, mayTrade bool) {
	for {
		before := tx.fit(p, r)
		size := before.nextGathering(tx.cutLadder(p.key, r))
		if size == 0 {
			return
		}
		start, pl, unit := tx.savepoint(), tx.newPlacer(p, r, among), tx.cutLadder(p.key, r)[0].size
		most := min(pl.mostRoom(), before.missing[0].size-1, before.deficit()-before.short()) / unit * unit
		if most >= size && pl.place(pieces{most, 1}) == 0 {
			if tx.trim(p, r); tx.fit(p, r).betterThan(before) {
				continue
			}
			tx.rollback(start)
		}
		if !mayTrade || !tx.tradeForPiece(p, r, size, among) {
			return
		}
	}
}

// fill makes up what is still short with smaller pieces, largest first.
func (tx *Tx) fill(p *pool, r Resource, among []*host) {
	short, steps := tx.fit(p, r).short(), tx.cutLadder(p.key, r)
	if len(steps) == 0 || short < steps[0].size {
		return
	}
	pl := tx.newPlacer(p, r, among)
	pl.freeze()
	for _, s := range slices.Backward(steps) {
		if want := (pieces{s.size, short / s.size}); want.count > 0 {
			short -= (want.count - pl.place(want)) * s.size
		}
	}
	tx.trim(p, r)
}

// booksLag reports whether keepBooks has anything to write.
func (l *Ledger) booksLag(p *pool) bool {
	whole := l.whole(p)
	if p.record != nil && len(p.commitments) == 0 || whole == (p.record != nil && !p.record.ShortSince.IsZero()) {
		return true
	}
	for _, c := range p.commitments {
		if whole && c.Status.Holds() && c.Placed != c.Revision {
			return true
		}
	}
	return false
}

// keepBooks records that a pool has become short or whole.
func (tx *Tx) keepBooks(p *pool) {
	record := PoolRecord{Pool: p.key}
	if p.record != nil {
		record = *p.record
	}
	whole, since := tx.whole(p), record.ShortSince
	switch {
	case !whole && since.IsZero():
		tx.emit(Event{Kind: PoolShort, Pool: p.key, Reason: tx.shortReason(p), Since: tx.now})
		tx.put(&PoolRecord{Pool: p.key, ShortSince: tx.now, ShortMillis: record.ShortMillis})
	case whole && !since.IsZero():
		tx.emit(Event{Kind: PoolWhole, Pool: p.key, Since: since})
		tx.put(&PoolRecord{Pool: p.key, ShortMillis: record.ShortMillis + max(tx.now.Sub(since).Milliseconds(), 0)})
	}
	if p.record != nil && len(p.commitments) == 0 {
		tx.remove(p.record)
	}
	for _, c := range p.orderedCommitments() {
		if whole && c.Status.Holds() && c.Placed != c.Revision {
			placed := *c
			placed.Placed = c.Revision
			tx.put(&placed)
		}
	}
}
