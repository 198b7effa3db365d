package reservations

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// ErrOtherSource means that a change names a commitment which belongs to another source.
var ErrOtherSource = errors.New("the commitment belongs to another source")

// Rejection is why a batch of commitment changes cannot be honoured. Its text names no
// host and no other project.
type Rejection struct {
	Pool     PoolKey
	Resource Resource
	// Asked is what the batch adds to the pool, and Fits what would have been accepted.
	Asked, Fits int64
	// NoHost is set if no host of the zone can take the group's slots at all.
	NoHost bool
}

func (r *Rejection) Error() string {
	if r.NoHost {
		return fmt.Sprintf("no host in %s is open to this project and to the flavors of group %s", r.Pool.Zone, r.Pool.Group)
	}
	return fmt.Sprintf("not enough capacity in %s for flavor group %s: %s more asked for, %s would fit",
		r.Pool.Zone, r.Pool.Group, r.Resource.Format(r.Asked), r.Resource.Format(r.Fits))
}

// Commit applies a batch of commitment changes, whole or not at all. Each change is a
// commitment as it is to be; one that goes has a status that is not live. If the batch
// is refusable and what it adds cannot be had in the proper cut, the error is a *Rejection.
func (tx *Tx) Commit(changes []Commitment, refusable bool) error {
	tx.begin(StepPlan)
	pools := map[*pool]standing{}
	for i := range changes {
		c := &changes[i]
		if c.Amount < 0 || c.Amount > MaxAmount {
			return fmt.Errorf("commitment %q: amount %d is out of range", c.ID, c.Amount)
		}
		pools[tx.pool(c.PoolKey)] = standing{}
		if old := tx.commitments[c.ID]; old != nil && old.Source != c.Source {
			return fmt.Errorf("commitment %q: %w", c.ID, ErrOtherSource)
		} else if old != nil {
			pools[tx.pool(old.PoolKey)] = standing{}
		}
	}
	start := tx.savepoint()
	ordered := slices.SortedFunc(maps.Keys(pools), comparePools)
	for _, p := range ordered {
		tx.age(p)
		pools[p] = standing{p.committed(), tx.fits(p), tx.freeRAM(p.key.Zone)}
	}
	for _, c := range changes {
		tx.amend(c)
	}
	for _, p := range ordered {
		tx.age(p)
	}
	if tx.Stage() < Planning {
		return nil
	}

	tx.giveUp(ordered)
	for _, p := range ordered {
		for _, r := range allResources {
			if refusable && !tx.admit(p, r, pools[p]) {
				return tx.reject(p, r, p.committed()[r]-pools[p].committed[r], start)
			}
		}
	}
	tx.replan(ordered)
	return nil
}

// standing is a pool before a batch.
type standing struct {
	committed Amount
	fits      *[2]fit
	freeRAM   int64
}

// giveUp trims the pools of a batch first, so that its other pools can have the room.
func (tx *Tx) giveUp(pools []*pool) {
	for _, p := range pools {
		tx.trim(p, RAM)
		tx.trim(p, Cores)
	}
}

// replan mends the pools of a batch before any other pool is offered what is left.
func (tx *Tx) replan(pools []*pool) {
	for _, p := range pools {
		tx.mend(p, tx.zone(p.key.Zone).ordered(), true)
	}
	tx.settle()
	for _, p := range pools {
		tx.keepBooks(p)
	}
}

// admit places what a batch adds to a pool, and reports whether it is there in the proper cut.
func (tx *Tx) admit(p *pool, r Resource, before standing) bool {
	was := &before.fits[r]
	added := tx.fit(p, r).want - was.want
	if added <= 0 {
		return true
	}
	hosts, start := tx.zone(p.key.Zone).ordered(), tx.savepoint()
	leavesHeadroom := func() bool { return tx.freeRAM(p.key.Zone) >= min(before.freeRAM, tx.policy.headroom(p.key.Zone)) }
	if tx.groups[p.key.Group] == nil || tx.outOfReach(p, r, added, hosts) {
		return false
	}
	for _, way := range []struct{ trade, pack bool }{{false, false}, {false, true}, {true, false}} {
		tx.recut(p, r, hosts, way.trade, way.pack)
		if f := tx.fit(p, r); f.deficit() <= was.deficit() && f.short() <= was.short() && leavesHeadroom() {
			return true
		}
		tx.rollback(start)
	}
	// Old and new together may call for a larger piece than any host has. What is added need not.
	pl := tx.newPlacer(p, r, hosts)
	pl.freeze()
	cut := tx.cutLadder(p.key, r).cut(added)
	for _, want := range cut {
		if pl.place(want) > 0 {
			return false
		}
	}
	return total(cut) == added && leavesHeadroom()
}

// outOfReach is a cheap test for an amount that all free room together could not hold.
func (tx *Tx) outOfReach(p *pool, r Resource, added int64, hosts []*host) bool {
	var free Resources
	for _, h := range hosts {
		free = free.Add(h.free().floor())
	}
	for _, s := range p.slots {
		free = free.Add(s.Size)
	}
	return added > free.Charge()[r]
}

// reject undoes the batch and works out how much the pool could have had.
func (tx *Tx) reject(p *pool, r Resource, asked int64, start savepoint) *Rejection {
	owner := Commitment{PoolKey: p.key, Resource: r}
	for _, c := range p.orderedCommitments() {
		owner.inheritNames(c)
	}
	noHost := !slices.ContainsFunc(tx.hostsFor(p, tx.zone(p.key.Zone).hosts), func(h *host) bool {
		return len(h.ladder(tx.groups[p.key.Group], r)) > 0
	})
	tx.rollback(start)
	return &Rejection{Pool: p.key, Resource: r, Asked: asked, Fits: tx.WouldFit(&owner), NoHost: noHost}
}

// freeRAM sums the free RAM of a zone's working hosts, where admission has to leave some.
func (l *Ledger) freeRAM(zone string) (mib int64) {
	if l.policy.headroom(zone) == 0 {
		return 0
	}
	for _, h := range l.zone(zone).hosts {
		if h.usable {
			mib += max(h.free()[MemoryMB], 0)
		}
	}
	return mib
}

// amend stores a commitment's new terms.
func (tx *Tx) amend(next Commitment) {
	old := tx.commitments[next.ID]
	next.Start, next.End = storedTime(next.Start), storedTime(next.End)
	next.Updated, next.Revision, next.Placed, next.Carry = tx.now, 1, 0, 0
	if old == nil {
		if next.Created = storedTime(next.Created); next.Created.IsZero() {
			next.Created = tx.now
		}
		tx.put(&next)
		return
	}

	next.Created, next.Revision = old.Created, old.Revision+1
	if next.Updated.Before(old.Updated) {
		next.Updated = old.Updated // Another replica's clock may be ahead.
	}
	if next.Start.IsZero() {
		next.Start = old.Start
	}
	if next.Project == old.Project {
		next.inheritNames(old)
	}
	switch {
	case SameTerms(old, &next, tx.now):
		next.Status, next.Revision, next.Placed, next.Carry = old.Status, old.Revision, old.Placed, old.Carry
	case old.Status.Holds() && next.Status == Expired:
		next.Carry = tx.carryFor(old)
	case old.Status == Pending && next.Status.Holds():
		tx.useCarry(old)
	}
	tx.put(&next)
}

// SameTerms reports whether two versions of a commitment promise the same at a time.
// Limes gives one instant with varying precision, and tells nobody when one falls due or ends.
func SameTerms(a, b *Commitment, now time.Time) bool {
	return a.PoolKey == b.PoolKey && a.Resource == b.Resource && a.Amount == b.Amount &&
		a.statusAt(now) == b.statusAt(now) && a.End.Sub(b.End).Abs() <= tolerance &&
		(a.Status.Holds() || a.Start.IsZero() || b.Start.IsZero() || a.Start.Sub(b.Start).Abs() <= tolerance)
}
