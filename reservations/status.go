package reservations

import (
	"maps"
	"slices"
	"time"
)

// State is how well a commitment is being kept.
type State string

// The states of a commitment.
const (
	StatePlanned   State = "planned"   // It holds nothing yet.
	StateReserving State = "reserving" // Its present terms have never been placed in full.
	StateAccepted  State = "accepted"
	StateDegraded  State = "degraded" // It was placed in full, and its pool is short now.
	StateEnded     State = "ended"
)

// StateOf returns the state of a commitment's present revision, and the reason for it.
func (l *Ledger) StateOf(c *Commitment) (State, string) {
	p := l.pools[c.PoolKey]
	switch {
	case !c.Status.Live():
		return StateEnded, "it is " + string(c.Status)
	case !c.Status.Holds():
		return StatePlanned, "it is " + string(c.Status) + " and holds no room yet; whether it will fit is not checked"
	case p == nil || c.Placed != c.Revision && l.healthy(p):
		return StateReserving, "waiting for the planner"
	case c.Placed != c.Revision:
		return StateReserving, l.riskReason(p)
	case !l.healthy(p):
		return StateDegraded, l.riskReason(p)
	}
	return StateAccepted, "all that is not in use is reserved"
}

// PoolStatus is the health of a pool.
type PoolStatus struct {
	PoolKey
	ProjectName     string
	Committed, Used Amount
	// Cap is zero unless a commitment has one.
	Cap CapUse
	// Reserved is what its slots on working hosts stand for, and Short what is missing from that.
	Reserved, Short Amount
	// Scattered is the part of the target pieces that is reserved only in smaller pieces.
	Scattered Amount
	// Whole is set if the pool has all its pieces and can use them. Reason says what is wrong otherwise.
	Whole  bool
	Reason string
	Risk   Risk
	// LargestFlavor is the largest that a slot can take now, or empty.
	LargestFlavor  string
	Slots, Servers int
	ShortSince     time.Time
	// ShortFor sums all the time that it has not been whole.
	ShortFor time.Duration
}

// Pools returns the pools that have live commitments or slots, in order.
func (l *Ledger) Pools(now time.Time) []PoolStatus {
	var list []PoolStatus
	for _, p := range l.pools {
		live := len(p.slots) > 0
		for _, c := range p.commitments {
			live = live || c.Status.Live()
		}
		if live {
			list = append(list, l.status(p, now))
		}
	}
	slices.SortFunc(list, func(a, b PoolStatus) int { return a.Compare(b.PoolKey) })
	return list
}

// Pool returns the status of any pool, also of one that has nothing.
func (l *Ledger) Pool(key PoolKey, now time.Time) PoolStatus {
	if p := l.pools[key]; p != nil {
		return l.status(p, now)
	}
	return PoolStatus{PoolKey: key, Whole: true}
}

func (l *Ledger) status(p *pool, now time.Time) PoolStatus {
	s := PoolStatus{
		PoolKey: p.key, Committed: p.committed(), Used: p.used, Cap: p.capUse(), Whole: l.healthy(p),
		LargestFlavor: l.largestFlavor(p), Slots: len(p.slots), Servers: len(p.instances),
	}
	for _, c := range p.commitments {
		s.ProjectName = max(s.ProjectName, c.ProjectName)
	}
	for _, r := range allResources {
		c := l.coverage(p, r)
		s.Reserved[r], s.Short[r], s.Scattered[r] = c.reserved, c.shortfall(), c.scattered()
	}
	if !s.Whole {
		s.Reason, s.Risk = l.riskReason(p), l.riskOf(p)
	}
	if p.record != nil {
		s.ShortSince, s.ShortFor = p.record.ShortSince, time.Duration(p.record.ShortMillis)*time.Millisecond
		if !s.ShortSince.IsZero() {
			s.ShortFor += max(now.Sub(s.ShortSince), 0)
		}
	}
	return s
}

func (l *Ledger) largestFlavor(p *pool) string {
	if len(p.slots) == 0 || l.obstacleOf(p) != "" {
		return ""
	}
	for _, f := range slices.Backward(l.flavorsFor(p.key).Flavors) {
		size := l.need(f, f.Size(false))
		for h, slot := range p.slots {
			if h.takesServers() && h.own(size).Fits(slot.space()) && l.suits(p, h) && h.accepts(f) {
				return f.Name
			}
		}
	}
	return ""
}

// HostStatus is how a host's capacity is taken.
type HostStatus struct {
	*Host
	// Usable is set if Nova would schedule to the host.
	Usable bool
	// Free is what the others leave of the capacity, and negative on an overfull host.
	// Yielding holds take nothing.
	Running, Held, Slots, Free, Yielding Resources
	Allocations                          int
	// Spare is kept for failover.
	Spare Resources
	// Extra has the same for devices, by kind, and for Places. Their capacity is in the Inventory.
	Extra struct{ Running, Held, Slots, Free, Spare Extra }
}

// HostStatuses returns the status of every host, ordered by ID.
func (l *Ledger) HostStatuses() []HostStatus {
	list := make([]HostStatus, 0, len(l.hosts))
	for _, h := range slices.SortedFunc(maps.Values(l.hosts), compareHosts) {
		if h.facts != nil {
			list = append(list, h.status())
		}
	}
	return list
}

// HostStatus returns the status of one host, if it exists.
func (l *Ledger) HostStatus(id string) (HostStatus, bool) {
	if l.Host(id) == nil {
		return HostStatus{}, false
	}
	return l.hosts[id].status(), true
}

func (h *host) status() HostStatus {
	s := HostStatus{Host: h.facts, Usable: h.usable, Slots: h.slotted.Resources, Free: h.free().Resources, Yielding: h.yielding.Resources, Allocations: len(h.allocations)}
	s.Spare = h.spare.total().Resources
	s.Slots = s.Slots.Sub(s.Spare)
	s.Running = h.facts.Inventory.Capacity.Sub(h.open.Resources)
	if h.holds > 0 {
		taken := s.Running
		s.Running = Resources{}
		for _, a := range h.allocations {
			s.Running = s.Running.Add(a.Size)
		}
		s.Held = taken.Sub(s.Running)
	}
	for _, hold := range h.unclaimed {
		s.Extra.Held = s.Extra.Held.Add(hold.Extra)
	}
	s.Extra.Running = h.facts.Inventory.Extra.Sub(h.open.extra).Sub(s.Extra.Held)
	s.Extra.Slots, s.Extra.Spare, s.Extra.Free = h.slotted.Sub(h.spare.total()).extra, h.spare.total().extra, h.free().extra
	return s
}
