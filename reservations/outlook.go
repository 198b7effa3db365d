package reservations

import (
	"fmt"
	"time"
)

// outlookTime is how near its start a commitment that holds no room yet is compared with the free room.
const outlookTime = 7 * 24 * time.Hour

// StartingAtRisk counts the commitments of a pool that hold no room yet, and that StateAt shows as degraded. Each may cost a look at every host.
func (l *Ledger) StartingAtRisk(key PoolKey, now time.Time) (n int) {
	if p := l.pools[key]; p != nil {
		for _, c := range p.commitments {
			if c.Status != Planned {
				continue
			}
			if state, _ := l.StateAt(c, now); state == StateDegraded {
				n++
			}
		}
	}
	return n
}

// StateAt is StateOf, except that a commitment is degraded once it starts within a week and would not fit today.
func (l *Ledger) StateAt(c *Commitment, now time.Time) (State, string) {
	state, reason := l.StateOf(c)
	p := l.pools[c.PoolKey]
	if c.Status != Planned || p == nil || c.Start.Sub(now) > outlookTime {
		return state, reason
	}
	// By its start, the pool's other commitments may have taken room too, or have left it theirs.
	fits := l.WouldFit(c)
	for _, other := range p.commitments {
		ends := !other.End.IsZero() && !other.End.After(c.Start)
		switch {
		case other.ID == c.ID || other.Resource != c.Resource:
		case other.Status.Holds() && ends:
			fits += other.Amount
		case other.Status == Planned && !ends && !other.Start.After(c.Start):
			fits -= other.Amount
		}
	}
	// A remainder below the smallest flavor needs no room.
	if lack := c.Amount - fits; lack > 0 && (len(l.pieceSizes(p, c.Resource)) == 0 || lack >= l.pieceSizes(p, c.Resource).smallest() || fits <= 0) {
		return StateDegraded, fmt.Sprintf("it is at risk: it starts at %s and holds no room yet, and today only %s of its %s would fit",
			c.Start.Format(time.RFC3339), c.Resource.Format(max(fits, 0)), c.Resource.Format(c.Amount))
	}
	return state, reason
}
