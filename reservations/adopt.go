package reservations

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
)

// Adopt takes in records that the store may have lost or never had: from a backup, or
// from a mirror that went on without it. It only adds and updates, since a record's
// absence proves nothing, and it places slots anew rather than trust old ones.
func (tx *Tx) Adopt(records []Record) { tx.Replay(nil, records) }

// AdoptSome is Adopt for more than one change should place. It takes in all records, but plans at
// most so many pools, and returns the others. The planner's loop would get to them too.
func (tx *Tx) AdoptSome(records []Record, mostPools int) (unplanned []PoolKey) {
	for _, p := range tx.replay(nil, records, mostPools) {
		unplanned = append(unplanned, p.key)
	}
	return unplanned
}

// Replay is Adopt for a mirror that has also seen allocations and holds end. Those go first,
// unless they have changed since, or what took their place would displace slots.
func (tx *Tx) Replay(ended, records []Record) { tx.replay(ended, records, math.MaxInt) }

func (tx *Tx) replay(ended, records []Record, mostPools int) (unplanned []*pool) {
	tx.begin(StepObserve)
	for _, record := range slices.SortedFunc(slices.Values(ended), func(a, b Record) int { return cmp.Compare(a.Key(), b.Key()) }) {
		switch r := record.(type) {
		case *Allocation:
			if h := tx.hosts[r.Host]; h != nil && reflect.DeepEqual(h.allocations[r.Consumer], r) {
				tx.remove(r)
				tx.free(r.Host, r.owner(), r.space())
			}
		case *Hold:
			if slices.ContainsFunc(tx.HoldsOf(r.Instance), func(h *Hold) bool { return reflect.DeepEqual(h, r) }) {
				tx.release(r, HoldReleased, "it ended while the store was away")
			}
		}
	}
	var news []Record
	for _, r := range records {
		if c, ok := r.(*Commitment); ok && c.Forgotten(tx.now) && tx.commitments[c.ID] == nil {
			continue
		}
		if tx.IsNews(r) {
			news = append(news, r)
		}
	}
	slices.SortFunc(news, func(a, b Record) int {
		return cmp.Or(cmp.Compare(adoptionOrder(a), adoptionOrder(b)), cmp.Compare(a.Key(), b.Key()))
	})
	pools := map[*pool]struct{}{}
	for _, record := range news {
		switch r := record.(type) {
		case *Commitment:
			if old := tx.commitments[r.ID]; old != nil {
				pools[tx.pool(old.PoolKey)] = struct{}{}
			}
			adopted := *r
			adopted.Placed = 0
			tx.put(&adopted)
			pools[tx.pool(r.PoolKey)] = struct{}{}
		case *Shape:
			tx.put(r)
			if c := tx.commitments[r.Commitment]; c != nil {
				pools[tx.pool(c.PoolKey)] = struct{}{}
			}
		case *Allocation:
			adopted := *r
			tx.arrive(tx.hosts[r.Host], &adopted)
			tx.claim(&adopted)
		case *Hold:
			tx.adoptHold(r)
		case *Failover:
			tx.put(r)
			defer tx.followFailover(r) // Once the commitments have their slots.
		case *Member:
			tx.adoptMember(r, news)
		default:
			tx.put(r)
		}
	}
	tx.settleBooked(true) // Before the pools look for room.
	ordered := slices.SortedFunc(maps.Keys(pools), comparePools)
	for _, p := range ordered {
		tx.age(p)
	}
	if tx.Stage() < Planning {
		return nil
	}
	tx.trimPools(ordered)
	n := min(len(ordered), mostPools)
	tx.replan(ordered[:n])
	return ordered[n:]
}

// IsNews reports whether Adopt would take a record in.
func (l *Ledger) IsNews(record Record) bool {
	switch r := record.(type) {
	case *Catalog:
		return l.catalog == nil
	case *Shape:
		return l.shapes[r.Commitment] == nil || r.Updated.After(l.shapes[r.Commitment].Updated)
	case *Scheduler:
		return l.scheduler == nil
	case *flavorFacts:
		return l.flavorFacts == nil
	case *Labels:
		return l.labelsAreNews(r)
	case *Note:
		return l.notes[r.Name] == nil
	case *SharedUse:
		return l.isNewSharedUse(r)
	case *Sharer:
		return l.sharers[r.ID] == nil
	case *Failover:
		return l.failover.settings[r.Zone] == nil || r.Updated.After(l.failover.settings[r.Zone].Updated)
	case *Quota:
		return l.quotas[r.Project] == nil || r.Updated.After(l.quotas[r.Project].Updated)
	case *Commitment:
		return r.Supersedes(l.commitments[r.ID])
	case *Booking:
		return r.supersedes(l.bookings[r.ID])
	case *Member:
		return r.supersedes(l.memberRecord(r.Instance))
	case *EndingPause:
		return l.pause == nil || r.Updated.After(l.pause.Updated)
	case *Server:
		return l.Server(r.ID) == nil && !r.gone() || l.Server(r.ID) != nil && r.Updated > l.Server(r.ID).Updated
	case *Allocation:
		return l.Host(r.Host) != nil && l.hosts[r.Host].allocations[r.Consumer] == nil
	case *Hold:
		return l.instances[r.Instance] == nil || l.instances[r.Instance].holdOn(r.Host) == nil
	}
	return false
}

// adoptionOrder puts each kind of record after those that it refers to.
func adoptionOrder(r Record) int {
	switch r.(type) {
	case *Allocation, *Shape:
		return 1
	case *Hold:
		return 2
	case *Member:
		return 3
	}
	return 0
}

// Supersedes reports whether c is a later version of a commitment than old, which may be nil.
func (c *Commitment) Supersedes(old *Commitment) bool {
	return old == nil || cmp.Or(c.Updated.Compare(old.Updated), cmp.Compare(c.Revision, old.Revision)) > 0
}

func (tx *Tx) adoptHold(hold *Hold) {
	in := tx.touchInstance(hold.Instance)
	adopted := *hold
	for _, other := range in.holds {
		adopted.Attempt = max(adopted.Attempt, other.Attempt+1)
	}
	if in.hasClaim(hold) {
		adopted.State = Claimed
	}
	h := tx.hosts[hold.Host]
	if p := tx.poolFor(hold.owner(), h); p != nil && adopted.State == Held {
		tx.drawOn(p, h, in, hold.space())
	}
	tx.put(&adopted)
}

// Irreplaceable yields what cannot be read again from OpenStack or Limes: local commitments, their shapes, and quota.
func (l *Ledger) Irreplaceable() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, c := range l.commitments {
			if c.Source == Local && (!yield(c) || l.shapes[c.ID] != nil && !yield(l.shapes[c.ID])) {
				return
			}
		}
		for _, use := range l.sharedUses {
			if !yield(use) {
				return
			}
		}
		for id, labels := range l.labels {
			if l.commitments[id] != nil && !yield(labels) {
				return
			}
		}
		for _, f := range l.failover.settings {
			if !yield(f) {
				return
			}
		}
		for _, r := range l.lastingBookingRecords(nil) {
			if !yield(r) {
				return
			}
		}
		for _, q := range l.quotas {
			if !yield(q) {
				return
			}
		}
	}
}
