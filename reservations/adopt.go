package reservations

import (
	"cmp"
	"maps"
	"slices"
)

// Adopt takes in records that the store may have lost or never had: from a backup, or
// from a mirror that went on without it. It only adds and updates, since a record's
// absence proves nothing, and it places slots anew rather than trust old ones. It
// returns the hosts whose allocations it changed, which should be read again.
func (tx *Tx) Adopt(records []Record) (hosts []string) {
	tx.begin(StepObserve)
	records = slices.Clone(records)
	slices.SortStableFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(adoptionOrder(a), adoptionOrder(b)), cmp.Compare(a.Key(), b.Key()))
	})
	pools := map[*pool]struct{}{}
	for _, record := range records {
		switch r := record.(type) {
		case *Catalog:
			if tx.catalog == nil {
				tx.put(r)
			}
		case *Note:
			if tx.notes[r.Name] == nil {
				tx.put(r)
			}
		case *Quota:
			if old := tx.quotas[r.Project]; old == nil || r.Updated.After(old.Updated) {
				tx.put(r)
			}
		case *Commitment:
			if old := tx.commitments[r.ID]; r.supersedes(old) {
				if old != nil {
					pools[tx.pool(old.PoolKey)] = struct{}{}
				}
				adopted := *r
				adopted.Placed = 0
				tx.put(&adopted)
				pools[tx.pool(r.PoolKey)] = struct{}{}
			}
		case *Server:
			if old := tx.Server(r.ID); old == nil || r.Updated > old.Updated {
				tx.put(r)
			}
		case *Allocation:
			if h := tx.hosts[r.Host]; h != nil && h.facts != nil && h.allocations[r.Consumer] == nil {
				adopted := *r
				tx.arrive(h, &adopted)
				tx.claim(&adopted)
				hosts = append(hosts, r.Host)
			}
		case *Hold:
			tx.adoptHold(r)
		}
	}
	ordered := slices.SortedFunc(maps.Keys(pools), comparePools)
	for _, p := range ordered {
		tx.age(p)
	}
	tx.settle()
	if tx.Stage() >= Planning {
		tx.giveUp(ordered)
		tx.replan(ordered)
	}
	return slices.Compact(hosts)
}

// adoptionOrder puts each kind of record after those that it refers to.
func adoptionOrder(r Record) int {
	switch r.(type) {
	case *Allocation:
		return 1
	case *Hold:
		return 2
	}
	return 0
}

// supersedes reports whether c is a later version of a commitment than old, which may be nil.
func (c *Commitment) supersedes(old *Commitment) bool {
	return old == nil || cmp.Or(c.Updated.Compare(old.Updated), cmp.Compare(c.Revision, old.Revision)) > 0
}

func (tx *Tx) adoptHold(hold *Hold) {
	in := tx.touchInstance(hold.Instance)
	if in.holdOn(hold.Host) != nil {
		return
	}
	adopted := *hold
	for _, other := range in.holds {
		adopted.Attempt = max(adopted.Attempt, other.Attempt+1)
	}
	if in.allocationOn(hold.Host) != nil && !slices.Contains(hold.Sources, hold.Host) {
		adopted.State = Claimed
	}
	if h := tx.hosts[hold.Host]; h != nil && h.zone != nil && adopted.State == Held {
		if p := tx.pools[PoolKey{hold.Project, hold.Group, h.zone.name}]; p != nil {
			tx.cutFromSlot(p, h, in.countsIn(p), hold.Size)
		}
	}
	tx.put(&adopted)
}
