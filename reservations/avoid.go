package reservations

import (
	"maps"
	"slices"
	"time"
)

// avoidance keeps one pool's slots off one host for a while, because the host has failed a boot that
// its slot should have taken. It works like a cordon: a slot stays until it has been replaced, since it may
// still boot other flavors, and room that is given up on a full cloud does not come back.
type avoidance struct {
	Pool   PoolKey   `json:"pool"`
	Host   string    `json:"host"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
}

func (a *avoidance) Key() string {
	return key("avoidance", append([]string{a.Host}, a.Pool.parts()...)...)
}

// Avoid moves a pool's slots off a host, and keeps them off until a time. The reason goes on from the host's name.
func (tx *Tx) Avoid(key PoolKey, host string, until time.Time, reason string) {
	tx.begin(StepPlan)
	if p := tx.pools[key]; p != nil && tx.Host(host) != nil {
		tx.put(&avoidance{key, host, storedTime(until), reason})
		tx.replan([]*pool{p})
	}
}

// AvoidanceIsOver reports whether EndAvoidance has anything to do.
func (l *Ledger) AvoidanceIsOver(now time.Time) bool { return len(l.avoidancesOver(now)) > 0 }

// EndAvoidance opens hosts again to the pools that have avoided them for long enough.
func (tx *Tx) EndAvoidance() {
	tx.begin(StepPlan)
	for _, a := range tx.avoidancesOver(tx.now) {
		tx.remove(a)
	}
}

func (l *Ledger) avoidancesOver(now time.Time) (over []*avoidance) {
	for _, hosts := range l.avoidances {
		for _, a := range hosts {
			if !a.Until.After(now) {
				over = append(over, a)
			}
		}
	}
	return over
}

func (l *Ledger) avoids(p *pool, h *host) bool {
	return len(l.avoidances) > 0 && l.avoidances[p.key][h.id] != nil
}

// avoidedSlot describes a slot that waits on an avoided host for other room, if the pool has one.
func (l *Ledger) avoidedSlot(p *pool) string {
	for _, id := range slices.Sorted(maps.Keys(l.avoidances[p.key])) {
		if h := l.hosts[id]; h != nil && p.slots[h] != nil {
			return "a boot has failed, and no other host has room for the slot: its host " + l.avoidances[p.key][id].Reason
		}
	}
	return ""
}

func (l *Ledger) swapAvoidance(a *avoidance, remove bool) *avoidance {
	if l.avoidances[a.Pool] == nil {
		l.avoidances[a.Pool] = map[string]*avoidance{}
	}
	old := swapEntry(l.avoidances[a.Pool], a.Host, a, remove)
	if len(l.avoidances[a.Pool]) == 0 {
		delete(l.avoidances, a.Pool)
	}
	l.failover.spareVersion++ // The pool's pieces may have lost a place in the spare, or gained one.
	if p := l.pools[a.Pool]; p != nil {
		l.touchPool(p)
	}
	return old
}
