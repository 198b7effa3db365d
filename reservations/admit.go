package reservations

import (
	"cmp"
	"fmt"
	"slices"
)

// Rejection is why a batch of commitment changes cannot be honoured. Its text names no
// host and no other project.
type Rejection struct {
	Pool     PoolKey
	Resource Resource
	// Asked is what the batch adds to the pool, and Fits what would have been accepted.
	Asked, Fits int64
	// NoHost is set if no host of the zone can take the group's slots at all.
	NoHost bool
	// Cause says what is in the way, with its numbers: the class that runs out, or the trait, flavor or project that is gone.
	Cause string
}

func (r *Rejection) Error() string {
	kind, flavors := "flavor group "+r.Pool.Group, "the flavors of group "+r.Pool.Group
	if exact := r.Pool.Terms.Exact; exact != "" {
		kind, flavors = "flavor "+exact, "flavor "+exact
	}
	text := fmt.Sprintf("not enough capacity in %s for %s: %s more asked for, %s would fit",
		r.Pool.Zone, kind, r.Resource.Format(r.Asked), r.Resource.Format(r.Fits))
	if r.Asked == 0 {
		text = fmt.Sprintf("not enough capacity in %s for %s to raise the cap", r.Pool.Zone, kind)
	}
	if r.NoHost {
		text = fmt.Sprintf("no host in %s is open to this project and to %s", r.Pool.Zone, flavors)
	}
	if r.Cause == "" {
		return text
	}
	return text + ": " + r.Cause
}

// standing is a pool before a batch.
type standing struct {
	committed Amount
	coverages *coverages
	freeRAM   int64
}

// admit places what a batch adds to a pool, and reports whether it is all there in whole pieces.
// A pool that was incomplete before may grow, as long as it ends up lacking no more than it did.
func (tx *Tx) admit(p *pool, r Resource, before standing, widened bool) bool {
	tx.unprotectedSlots = false // An earlier pool of the batch may have set it, and then found another way.
	if grows := p.committed()[r] > before.committed[r]; grows && tx.obstacleOf(p) != "" {
		return false
	}
	was := &before.coverages[r]
	added := tx.coverage(p, r).target - was.target
	if added <= 0 && !widened {
		return true
	}
	zone, start := tx.leaveOwedRoom(p, tx.wholeZone(p)), tx.savepoint()
	leavesHeadroom := func() bool { return tx.freeRAM(p.key.Zone) >= min(before.freeRAM, tx.policy.headroom(p.key.Zone)) }
	leavesSpare := func() bool { return tx.protectsNewSlots(tx.zone(p.key.Zone), start) }
	if tx.groupOf(p) == nil || exceedsFreeRoom(p, r, added, zone.hosts) {
		return false
	}
	for _, where := range append(tx.sparingTheEmptiest(tx.zone(p.key.Zone), zone), zone, zone.packing(), zone.withTrades()) {
		tx.placeMissing(p, r, where)
		c := tx.coverage(p, r)
		// A capped pool's figures stand for its worst class, so they could hide that what is added has no room.
		if (tx.capped(p) || widened) && len(c.missing) > 0 {
			tx.rollback(start)
			continue
		}
		if c.missingAmount() <= was.missingAmount() && c.shortfall() <= was.shortfall() && leavesHeadroom() && leavesSpare() {
			return true
		}
		tx.rollback(start)
	}
	if tx.capped(p) || added <= 0 {
		return false
	}
	// Old and new together may call for a larger piece than any host has room for: 64 + 64 GiB
	// are cut as one piece of 128. It is enough that what is added gets pieces of its own.
	pl := tx.newPlacer(p, r, zone)
	pl.keepFragments()
	cut := tx.pieceSizes(p, r).cut(added)
	for _, want := range cut {
		if pl.place(want) > 0 {
			return false
		}
	}
	return total(cut) == added && leavesHeadroom() && leavesSpare()
}

// widenedBy returns the pools in which a batch raises or lifts a cap, and so asks for more although the amount may stay.
func (l *Ledger) widenedBy(changes []Commitment) map[*pool]bool {
	pools := map[*pool]bool{}
	for _, c := range changes {
		old := l.commitments[c.ID]
		if old != nil && c.Source == Local && c.Status.Holds() && c.Cap.allowanceFor(c.Amount).exceeds(old.Cap.allowanceFor(old.Amount)) {
			pools[l.pools[c.PoolKey]] = true
		}
	}
	return pools
}

// exceedsFreeRoom is a cheap test for an amount that all free room together could not hold.
func exceedsFreeRoom(p *pool, r Resource, added int64, hosts []*host) bool {
	var room Resources
	for _, s := range p.slots {
		room = room.Add(s.Size)
	}
	for _, h := range hosts {
		if added <= room.Charge()[r] {
			return false
		}
		room = room.Add(h.free().Resources.floor())
	}
	return added > room.Charge()[r]
}

// reject undoes the batch and works out how much the pool could have had.
func (tx *Tx) reject(p *pool, r Resource, asked int64, start savepoint) *Rejection {
	owner := Commitment{PoolKey: p.key, Resource: r}
	for _, c := range p.orderedCommitments() {
		if owner.inheritNames(c); c.Status.Holds() && c.Resource == r && c.Updated.Equal(tx.now) {
			owner.Cap = c.Cap.perGiB(c.Amount) // It is of this batch.
		}
	}
	noHost := !slices.ContainsFunc(tx.zone(p.key.Zone).hosts, func(h *host) bool {
		return tx.isOpenTo(p, h) && len(h.pieceSizes(tx.groupOf(p), r)) > 0
	})
	d, obstacle := tx.demandOf(p), tx.obstacleOf(p)
	var raise string
	if asked == 0 && obstacle == "" {
		raise = tx.whatARaiseNeeds(p)
	}
	tx.rollback(start)
	rejection := &Rejection{Pool: p.key, Resource: r, Asked: asked, Fits: tx.WouldFit(&owner), NoHost: noHost}
	if rejection.Cause = obstacle; rejection.Cause != "" {
		rejection.NoHost = true
	} else {
		rejection.Cause = cmp.Or(raise, tx.whyRejected(d, r, asked))
		rejection.Cause = tx.withFailoverCause(rejection.Cause, p.key.Zone)
		if tx.unprotectedSlots { // WouldFit only estimates the spare, and this amount has just been tried.
			rejection.Fits = max(min(rejection.Fits, asked-tx.zone(p.key.Zone).pieceSizes(d.group, r).smallest()), 0)
		}
	}
	return rejection
}

func (l *Ledger) whyRejected(d demand, r Resource, asked int64) string {
	sizes := l.zone(d.key.Zone).pieceSizes(d.group, r)
	headroom, free, needed := l.policy.headroom(d.key.Zone), l.freeRAM(d.key.Zone), sizes.shape(asked)[MemoryMB]
	if headroom > 0 && needed <= free && needed > free-headroom {
		return fmt.Sprintf("the setting headroom keeps %s of the %s that are free", RAM.Format(min(headroom, free)), RAM.Format(free))
	}
	cause := l.whyNoRoom(d, r, sizes.at(asked).size)
	var owed int64
	for h, room := range l.owedRoom() {
		if h.zone.name == d.key.Zone {
			owed += room.ram()
		}
	}
	if owed > 0 {
		cause += fmt.Sprintf("; %s of the free room is about to replace slots that were lost", RAM.Format(owed))
	}
	return cause
}

// freeRAM sums the free RAM of a zone's working hosts, where admission has to leave some.
func (l *Ledger) freeRAM(zone string) (mib int64) {
	if l.policy.headroom(zone) == 0 {
		return 0
	}
	for _, h := range l.zone(zone).hosts {
		if h.usable {
			mib += max(h.free().ram(), 0)
		}
	}
	return mib
}
