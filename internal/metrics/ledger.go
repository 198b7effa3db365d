package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// otherFlavors stands for all the groups of a single flavor that have no commitment in a zone.
const otherFlavors = "flavor:*"

// slotsPerView bounds the work between two chances for a scheduling call to get its turn.
const slotsPerView = 500

// poolWork is what a pool itself costs, counted in slots. Most of it goes into its caveats.
const poolWork = 10

var (
	committed   = describeAmount("committed", "that commitments in force promise", "group", "zone")
	used        = describeAmount("used", "that servers use within their project's commitments", "group", "zone")
	uncommitted = describeAmount("uncommitted", "that servers use beyond any commitment", "group", "zone")
	reserved    = describeAmount("reserved", "that slots on working hosts keep for commitments", "group", "zone")
	short       = describeAmount("short", "committed, but neither used nor reserved", "group", "zone")
	scattered   = describeAmount("scattered", "reserved only in smaller pieces than it should be, or on cordoned hosts", "group", "zone")

	pools         = describe("pools", "Pools with commitments or slots.", "group", "zone")
	poolsNotWhole = describe("pools_not_whole", "Pools that are short or scattered.", "group", "zone")
	shortSeconds  = describe("short_seconds_total", "Time that pools were not whole, summed over pools. Every replica counts it.", "group", "zone")
	slots         = describe("slots", "Slots. What one pool keeps on one host is one slot.", "group", "zone")
	commitments   = describe("commitments", "Commitments that have not ended, by state.", "group", "zone", "state")
	withTerms     = describe("commitments_with_terms", "Commitments that have not ended and have a term: exact, max_per_host, cap or shared.", "group", "zone", "term")
	withCaveats   = describe("commitments_with_caveats", "Commitments that have not ended and have a caveat.", "group", "zone")
	startAtRisk   = describe("commitments_starting_at_risk", "Planned commitments that start within a week and would not fit today.", "group", "zone")

	zoneCapacity = describeAmount("zone_capacity", "of the working hosts, overcommit included", "zone")
	zoneSlots    = describeAmount("zone_slots", "that slots take on the working hosts", "zone")
	zoneFree     = describeAmount("zone_free", "of the working hosts that no server, hold or slot takes", "zone")
	zoneShadow   = describe("zone_shadow", "1 if the zone is in shadow mode on this replica.", "zone")
	hosts        = describe("hosts", "Hosts, by state. Unusable ones are down or disabled.", "zone", "state")
	leaks        = describe("leaked_allocations", "Allocations in Placement that have outlived their server.")
	holds        = describe("holds", "Holds that have not ended, by state.", "state")
)

// amount is a pair of gauges, since one metric should have one unit.
type amount struct{ memory, cores *prometheus.Desc }

func describeAmount(name, help string, labels ...string) amount {
	return amount{describe(name+"_memory_bytes", "Memory "+help+".", labels...), describe(name+"_cores", "Cores "+help+".", labels...)}
}

func (s scrape) amount(d amount, a reservations.Amount, labels ...string) {
	s.gauge(d.memory, float64(a[reservations.RAM])*(1<<20), labels...)
	s.gauge(d.cores, float64(a[reservations.Cores]), labels...)
}

func (s scrape) room(d amount, r reservations.Resources, labels ...string) {
	s.amount(d, reservations.Amount{r[reservations.MemoryMB], r[reservations.VCPU] + r[reservations.PCPU]}, labels...)
}

// ledger collects what all replicas share.
type ledger struct {
	engine *engine.Engine

	mu sync.Mutex // One scrape at a time, or an older reading could follow a newer one.
	// shortFor has each pool's time short as of the last scrape, and is nil before the first.
	// The counter adds up its rises, because its sum would fall when a pool goes.
	shortFor   map[reservations.PoolKey]time.Duration
	shortTotal map[groupZone]time.Duration
}

type groupZone struct{ group, zone string }

// row sums the pools of one group and zone.
type row struct {
	committed, used, reserved, short, scattered reservations.Amount
	pools, notWhole, slots, withCaveats         int
	startAtRisk                                 int
	planned, reserving, accepted, degraded      int
	terms                                       map[string]int
}

// poolReading is what a scrape reads of one pool.
type poolReading struct {
	reservations.PoolTotals
	withCaveats, startAtRisk int
}

func newLedger(e *engine.Engine) *ledger { return &ledger{engine: e} }

func (c *ledger) collect(s scrape) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var totals reservations.Totals
	var settings reservations.Settings
	var leaked int
	c.engine.Store().View(func(l *reservations.Ledger) { totals, settings, leaked = l.Totals(), l.Settings(), len(l.Leaks()) })
	if settings.Stage < reservations.Ready {
		return // Not knowing the cloud is not the same as nothing being short.
	}

	for _, state := range []reservations.HoldState{reservations.Held, reservations.Claimed} {
		s.gauge(holds, float64(totals.Holds[state]), string(state))
	}
	s.gauge(leaks, float64(leaked))
	for zone, z := range totals.Zones {
		s.room(zoneCapacity, z.Capacity, zone)
		s.room(zoneSlots, z.Slots, zone)
		s.room(zoneFree, z.Free, zone)
		s.extra(zone, z)
		s.gauge(hosts, float64(z.Usable), zone, "usable")
		s.gauge(hosts, float64(z.Cordoned), zone, "cordoned")
		s.gauge(hosts, float64(z.Unusable), zone, "unusable")
		s.flag(zoneShadow, c.engine.Shadow() || slices.Contains(settings.ShadowZones, zone), zone)
	}

	c.collectBookings(s)
	collectFailover(s, c.engine.Store(), totals.Zones)

	list := c.readPools(totals.Planned)
	rows := sumPools(list)
	c.countShort(list, rows)
	for key, r := range rows {
		r.send(s, key.group, key.zone)
		s.counter(shortSeconds, c.shortTotal[key].Seconds(), key.group, key.zone)
	}
	for key, a := range sumUncommitted(list, totals.Unplanned, rows) {
		s.amount(uncommitted, a, key.group, key.zone)
	}
}

// readPools takes many short views, since after a change to hosts every pool is measured anew.
func (c *ledger) readPools(keys []reservations.PoolKey) []poolReading {
	list, now := make([]poolReading, 0, len(keys)), c.engine.Clock().Now()
	for len(list) < len(keys) {
		c.engine.Store().View(func(l *reservations.Ledger) {
			for work := 0; work < slotsPerView && len(list) < len(keys); {
				p := poolReading{PoolTotals: l.PoolTotals(keys[len(list)], now)}
				_, p.withCaveats = l.PoolCaveats(p.PoolKey)
				if p.Commitments.Planned > 0 {
					p.startAtRisk, work = l.StartingAtRisk(p.PoolKey, now), slotsPerView
				}
				list, work = append(list, p), work+poolWork+p.Slots
			}
		})
	}
	return list
}

// covered is the part of a pool's use that its commitments cover.
func covered(p *poolReading) (a reservations.Amount) {
	for r := range a {
		a[r] = min(p.Used[r], p.Committed[r])
	}
	return a
}

func sumPools(list []poolReading) map[groupZone]*row {
	rows := map[groupZone]*row{}
	for i := range list {
		p := &list[i]
		if !p.Live {
			continue
		}
		key := groupZone{p.Group, p.Zone}
		if rows[key] == nil {
			rows[key] = &row{terms: map[string]int{}}
		}
		rows[key].add(p)
	}
	return rows
}

func (r *row) add(p *poolReading) {
	r.committed, r.used, r.reserved = r.committed.Add(p.Committed), r.used.Add(covered(p)), r.reserved.Add(p.Reserved)
	r.short, r.scattered = r.short.Add(p.Short), r.scattered.Add(p.Scattered)
	r.pools++
	r.slots += p.Slots
	r.withCaveats += p.withCaveats
	r.startAtRisk += p.startAtRisk
	if !p.Whole {
		r.notWhole++
	}
	live := p.Commitments.Planned + p.Commitments.Reserving + p.Commitments.Accepted + p.Commitments.Degraded
	for term, has := range map[string]bool{"exact": p.Terms.Exact != "", "max_per_host": p.Terms.MaxPerHost > 0, "shared": p.Terms.Shared()} {
		if has {
			r.terms[term] += live
		}
	}
	if p.Capped > 0 {
		r.terms["cap"] += p.Capped
	}
	r.planned += p.Commitments.Planned
	r.reserving += p.Commitments.Reserving
	r.accepted += p.Commitments.Accepted
	r.degraded += p.Commitments.Degraded
}

func (r *row) send(s scrape, group, zone string) {
	s.amount(committed, r.committed, group, zone)
	s.amount(used, r.used, group, zone)
	s.amount(reserved, r.reserved, group, zone)
	s.amount(short, r.short, group, zone)
	s.amount(scattered, r.scattered, group, zone)
	s.gauge(pools, float64(r.pools), group, zone)
	s.gauge(poolsNotWhole, float64(r.notWhole), group, zone)
	s.gauge(withCaveats, float64(r.withCaveats), group, zone)
	s.gauge(startAtRisk, float64(r.startAtRisk), group, zone)
	for term, n := range r.terms {
		s.gauge(withTerms, float64(n), group, zone, term)
	}
	s.gauge(slots, float64(r.slots), group, zone)
	s.gauge(commitments, float64(r.planned), group, zone, string(reservations.StatePlanned))
	s.gauge(commitments, float64(r.reserving), group, zone, string(reservations.StateReserving))
	s.gauge(commitments, float64(r.accepted), group, zone, string(reservations.StateAccepted))
	s.gauge(commitments, float64(r.degraded), group, zone, string(reservations.StateDegraded))
}

func sumUncommitted(list []poolReading, unplanned map[reservations.PoolKey]reservations.Amount, rows map[groupZone]*row) map[groupZone]reservations.Amount {
	sums := make(map[groupZone]reservations.Amount, len(rows))
	for key := range rows {
		sums[key] = reservations.Amount{}
	}
	add := func(of reservations.PoolKey, a reservations.Amount) {
		key := groupZone{of.Group, of.Zone}
		if of.Solo() && rows[key] == nil {
			key.group = otherFlavors
		}
		if !a.IsZero() {
			sums[key] = sums[key].Add(a)
		}
	}
	for key, a := range unplanned {
		add(key, a)
	}
	for i := range list {
		beyond := list[i].Used
		for r, n := range covered(&list[i]) {
			beyond[r] -= n
		}
		add(list[i].PoolKey, beyond)
	}
	return sums
}

// countShort adds what each pool has been short since the last scrape.
func (c *ledger) countShort(list []poolReading, rows map[groupZone]*row) {
	shortFor, total := map[reservations.PoolKey]time.Duration{}, make(map[groupZone]time.Duration, len(rows))
	for key := range rows {
		total[key] = c.shortTotal[key]
	}
	for i := range list {
		p := &list[i]
		if p.ShortFor == 0 {
			continue
		}
		shortFor[p.PoolKey] = p.ShortFor
		if p.Live && c.shortFor != nil {
			total[groupZone{p.Group, p.Zone}] += max(p.ShortFor-c.shortFor[p.PoolKey], 0)
		}
	}
	c.shortFor, c.shortTotal = shortFor, total
}
