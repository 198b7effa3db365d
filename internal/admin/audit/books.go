package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// snapshot is the records of a ledger, and what it claims that they add up to.
type snapshot struct {
	records []reservations.Record
	rooms   []reservations.Room
	pools   []reservations.PoolStatus
	groups  []*reservations.Group
}

func snap(l *reservations.Ledger, now time.Time) snapshot {
	return snapshot{slices.Collect(l.Records()), l.Rooms(), l.Pools(now), l.Groups()}
}

// books adds the records up afresh. It shares no sum with the ledger, or it would share its faults.
type books struct {
	claimed     snapshot
	hosts       map[string]*reservations.Host
	allocations map[string]map[string]*reservations.Allocation // By host and consumer.
	instances   map[string]*instance
	open, slots map[string]reservations.Resources
	pools       map[reservations.PoolKey]*pool
	shapes      map[string]*reservations.Shape // By commitment.
}

type instance struct {
	server      *reservations.Server
	allocations []*reservations.Allocation
	holds       []*reservations.Hold
	member      bool // Of a booking, so it counts in no pool.
}

type pool struct {
	promised, due, carried, used reservations.Amount
	slots                        []*reservations.Slot
	serversOn                    map[string]int64 // By host, in a pool with terms.
	inForce                      []*reservations.Commitment
}

func entry[K comparable, T any](m map[K]*T, key K) *T {
	if m[key] == nil {
		m[key] = new(T)
	}
	return m[key]
}

func newBooks(s snapshot) *books {
	b := &books{
		claimed: s, hosts: map[string]*reservations.Host{}, allocations: map[string]map[string]*reservations.Allocation{},
		instances: map[string]*instance{}, open: map[string]reservations.Resources{}, slots: map[string]reservations.Resources{},
		pools: map[reservations.PoolKey]*pool{}, shapes: map[string]*reservations.Shape{},
	}
	for _, record := range s.records {
		b.enter(record)
	}
	for _, in := range b.instances {
		for key, amount := range b.usage(in) {
			p := entry(b.pools, key)
			p.used = p.used.Add(amount)
		}
	}
	return b
}

func (b *books) enter(record reservations.Record) {
	switch r := record.(type) {
	case *reservations.Host:
		b.hosts[r.ID], b.open[r.ID] = r, b.open[r.ID].Add(r.Inventory.Capacity)
	case *reservations.Allocation:
		if b.allocations[r.Host] == nil {
			b.allocations[r.Host] = map[string]*reservations.Allocation{}
		}
		b.allocations[r.Host][r.Consumer], b.open[r.Host] = r, b.open[r.Host].Sub(r.Size)
		in := entry(b.instances, r.Instance())
		in.allocations = append(in.allocations, r)
	case *reservations.Hold:
		if r.Host != "" && r.State == reservations.Held {
			b.open[r.Host] = b.open[r.Host].Sub(r.Size)
		}
		in := entry(b.instances, r.Instance)
		in.holds = append(in.holds, r)
	case *reservations.Server:
		entry(b.instances, r.ID).server = r
	case *reservations.Slot:
		b.slots[r.Host] = b.slots[r.Host].Add(r.Size)
		p := entry(b.pools, r.Pool)
		p.slots = append(p.slots, r)
	case *reservations.Spare: // The store guards it in the sum of the slots.
		b.slots[r.Host] = b.slots[r.Host].Add(r.Size)
		for _, place := range r.Places {
			b.slots[r.Host] = b.slots[r.Host].Add(place.Size)
		}
	case *reservations.BookedRoom:
		b.slots[r.Host] = b.slots[r.Host].Add(r.Size)
	case *reservations.Member:
		entry(b.instances, r.Instance).member = r.Left.IsZero()
	case *reservations.Shape:
		b.shapes[r.Commitment] = r
	case *reservations.Commitment:
		switch p := entry(b.pools, r.PoolKey); r.Status {
		case reservations.Confirmed, reservations.Guaranteed:
			p.promised[r.Resource] += r.Amount
			p.inForce = append(p.inForce, r)
		case reservations.Pending:
			p.due[r.Resource] += r.Amount
		default:
			p.carried[r.Resource] += r.Carry
		}
	}
}

// usage counts a server once in each pool where it has room, at its largest size there.
func (b *books) usage(in *instance) map[reservations.PoolKey]reservations.Amount {
	counts := map[reservations.PoolKey]reservations.Amount{}
	seen := map[string]bool{}
	add := func(host, project, group string, drawnOn *reservations.PoolKey, size reservations.Resources) {
		if h := b.hosts[host]; h != nil && project != "" && !in.member {
			key, c := reservations.PoolKey{Project: project, Group: group, Zone: h.Service.Zone}, charge(size)
			if drawnOn != nil && drawnOn.Zone == key.Zone {
				key = *drawnOn
				if p := entry(b.pools, key); !seen[host] {
					if p.serversOn == nil {
						p.serversOn = map[string]int64{}
					}
					p.serversOn[host]++
					seen[host] = true
				}
			}
			counts[key] = reservations.Amount{max(counts[key][0], c[0]), max(counts[key][1], c[1])}
		}
	}
	atHome := func(a *reservations.Allocation) bool {
		h := b.hosts[a.Host]
		return a.Moving == "" && h != nil && in.server != nil && in.server.Status != "DELETED" && h.Service.Node == in.server.Node
	}
	arrived := slices.ContainsFunc(in.allocations, atHome)
	for _, a := range in.allocations {
		held := slices.ContainsFunc(in.holds, func(h *reservations.Hold) bool { return h.Host == a.Host })
		if s, h := in.server, b.hosts[a.Host]; s != nil && h != nil && s.Status == "DELETED" && s.Node != "" && s.Node != h.Service.Node {
			continue // A deleted server counts only on its last host.
		}
		// What an evacuation leaves on the failed host is no longer in use.
		if !arrived || atHome(a) || held || a.Moving != "" {
			add(a.Host, a.Project, a.Group, a.Pool, a.Size)
		}
	}
	for _, h := range in.holds {
		if h.State == reservations.Held {
			add(h.Host, h.Project, h.Group, h.Pool, h.Size)
		}
	}
	return counts
}

// charge counts RAM that lacks no more than video RAM takes as the whole GiB.
func charge(size reservations.Resources) reservations.Amount {
	ram := size[reservations.MemoryMB]
	if gap := (1024 - ram%1024) % 1024; gap <= min(256, (ram+gap)/16) {
		ram += gap
	}
	return reservations.Amount{ram, size[reservations.VCPU] + size[reservations.PCPU]}
}

func (b *books) onHost(kind Kind, id, format string, args ...any) Difference {
	d := Difference{Kind: kind, Subject: id, Detail: fmt.Sprintf(format, args...), host: id}
	if h := b.hosts[id]; h != nil {
		d.Subject = h.Service.Node
	}
	return d
}

func inPool(kind Kind, key reservations.PoolKey, format string, args ...any) Difference {
	return Difference{Kind: kind, Subject: key.Path(), Detail: fmt.Sprintf(format, args...), pool: key}
}
