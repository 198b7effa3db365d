package metrics

import (
	"fmt"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func (w *world) end(c reservations.Commitment) {
	c.Status = reservations.Deleted
	w.Must(w.Change(c))
	w.Run(2 * time.Second)
}

func TestGaugesGoWithTheLastSlotAndServer(t *testing.T) {
	w := newWorld(t, 256)
	c := w.Commit("alpha", 64)
	want(t, w.Metrics, map[string]float64{
		"committed_memory_bytes" + pool: 64 * gib, "reserved_memory_bytes" + pool: 64 * gib, "used_memory_bytes" + pool: 0,
		"slots" + pool: 1, "pools" + pool: 1, `commitments{group="2101",state="accepted",zone="az-a"}`: 1,
		`zone_capacity_memory_bytes{zone="az-a"}`: 256 * gib, `zone_slots_memory_bytes{zone="az-a"}`: 64 * gib,
		`zone_free_memory_bytes{zone="az-a"}`: 192 * gib, `zone_capacity_cores{zone="az-a"}`: 64, `zone_free_cores{zone="az-a"}`: 48,
	})

	servers := []string{w.Boot("alpha", "c16_m64"), w.Boot("alpha", "c4_m16"), w.Boot("beta", "c8_m32")}
	w.Run(5 * time.Second)
	want(t, w.Metrics, map[string]float64{
		"slots" + pool: 0, "reserved_memory_bytes" + pool: 0, "used_memory_bytes" + pool: 64 * gib,
		"uncommitted_memory_bytes" + pool: 48 * gib, `holds{state="held"}`: 0, `holds{state="claimed"}`: 0,
	})
	wantNone(t, w.Metrics, "alpha", "beta", "hv-1", servers[0])

	w.end(c)
	wantNone(t, w.Metrics, "commitments{", "pools{", "slots{", "reserved_")
	want(t, w.Metrics, map[string]float64{"uncommitted_memory_bytes" + pool: 112 * gib})

	for _, id := range servers {
		w.Must(w.Cloud.Delete(w.Ctx, id))
	}
	w.Run(5 * time.Second)
	wantNone(t, w.Metrics, "group=")
	want(t, w.Metrics, map[string]float64{`zone_free_memory_bytes{zone="az-a"}`: 256 * gib})
}

func TestAZoneGoesWithItsLastHost(t *testing.T) {
	w := newCloud(t, 256, 256, 256, 256)
	w.AddHost("far", "az-b", 128)
	w.Start()
	want(t, w.Metrics, map[string]float64{`hosts{state="usable",zone="az-b"}`: 1})
	w.Must(w.Cloud.SetZone("far", enginetest.Zone))
	w.Run(10 * time.Second)
	wantNone(t, w.Metrics, "az-b")
	want(t, w.Metrics, map[string]float64{`hosts{state="usable",zone="az-a"}`: 5})
}

func TestSecondsShortNeverFall(t *testing.T) {
	w := newWorld(t, 128)
	alpha := w.Commit("alpha", 64)
	w.Commit("beta", 64)
	want(t, w.Metrics, map[string]float64{"short_seconds_total" + pool: 0})

	w.Must(w.Cloud.SetDown("hv-1", true))
	w.Within(time.Minute, "both pools are short", func() bool {
		return !w.Pool("alpha").ShortSince.IsZero() && !w.Pool("beta").ShortSince.IsZero()
	})
	before := read(t, w.Metrics)["short_seconds_total"+pool]
	w.Run(10 * time.Second)
	want(t, w.Metrics, map[string]float64{
		"short_seconds_total" + pool: before + 20, "short_memory_bytes" + pool: 128 * gib, "scattered_memory_bytes" + pool: 0,
		"pools_not_whole" + pool: 2, `commitments{group="2101",state="degraded",zone="az-a"}`: 2, "short_spells_total": 2,
		`hosts{state="unusable",zone="az-a"}`: 1, `zone_capacity_memory_bytes{zone="az-a"}`: 0,
	})

	w.end(alpha)
	if got := read(t, w.Metrics)["short_seconds_total"+pool]; got < before+22 || got > before+24 {
		t.Errorf("seconds short 2 s after one of two pools went = %v, want %v to %v", got, before+22, before+24)
	}

	// A replica that starts later must not report the past as a leap.
	w.Start()
	want(t, w.all[1], map[string]float64{"short_seconds_total" + pool: 0, "short_memory_bytes" + pool: 64 * gib})

	w.Must(w.Cloud.SetDown("hv-1", false))
	w.Within(time.Minute, "the pool is whole", func() bool { return w.Pool("beta").ShortSince.IsZero() })
	after := read(t, w.Metrics)["short_seconds_total"+pool]
	w.Run(10 * time.Second)
	want(t, w.Metrics, map[string]float64{"short_seconds_total" + pool: after, "pools_not_whole" + pool: 0})
}

func TestLaterCommitmentIsAtRiskFromAWeekBeforeItsStart(t *testing.T) {
	const series = `commitments_starting_at_risk{group="2101",zone="az-a"}`
	w := newWorld(t, 128)
	c := w.Commitment("alpha", 64)
	c.Status, c.Start = reservations.Planned, c.Start.Add(8*24*time.Hour)
	w.Must(w.Change(c))
	strangers := w.Fill("beta", "c16_m64")
	want(t, w.Metrics, map[string]float64{series: 0})
	w.Skip(25 * time.Hour)
	want(t, w.Metrics, map[string]float64{series: 1})
	w.Must(w.Cloud.Delete(w.Ctx, strangers[0]))
	w.Run(10 * time.Second)
	want(t, w.Metrics, map[string]float64{series: 0})
}

func TestScatteredIsNotShort(t *testing.T) {
	w := newWorld(t, 32, 32)
	c := w.Commitment("alpha", 64)
	w.AddHost("large", enginetest.Zone, 64)
	w.Run(10 * time.Second)
	w.Must(w.Change(c))
	w.Must(w.Cloud.SetDown("large", true))
	w.Run(20 * time.Second)
	want(t, w.Metrics, map[string]float64{
		"scattered_memory_bytes" + pool: 64 * gib, "short_memory_bytes" + pool: 0, "reserved_memory_bytes" + pool: 64 * gib,
		"pools_not_whole" + pool: 1,
	})
}

func TestFlavorsWithoutCommitmentsShareOneLabel(t *testing.T) {
	w := newCloud(t, 256)
	for i := range 3 {
		w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: fmt.Sprint("odd", i), MemoryMB: 4096, VCPUs: 1, RootGB: 1}))
	}
	w.Start()
	c := w.Commitment("alpha", 8)
	c.Group = "flavor:odd0"
	w.Must(w.Change(c))
	for i := range 3 {
		w.Boot("beta", fmt.Sprint("odd", i))
	}
	w.Run(5 * time.Second)
	want(t, w.Metrics, map[string]float64{
		`uncommitted_memory_bytes{group="flavor:*",zone="az-a"}`:    8 * gib,
		`uncommitted_memory_bytes{group="flavor:odd0",zone="az-a"}`: 4 * gib,
		`committed_memory_bytes{group="flavor:odd0",zone="az-a"}`:   8 * gib,
	})
	wantNone(t, w.Metrics, "odd1", "odd2")
}

func TestALedgerThatIsNotReadyClaimsNothing(t *testing.T) {
	w := newCloud(t, 256)
	w.AddReplica()
	want(t, w.Metrics, map[string]float64{"ready": 0, "redis_online": 0})
	wantNone(t, w.Metrics, "zone=", "holds{")
}

// BenchmarkViews measures what a scrape does within Store.View, at 10,000 hosts and 100,000 slots.
// "Pools" is split into views of slotsPerView; "cold" follows a change to a host.
func BenchmarkViews(b *testing.B) {
	const hostCount, poolCount, slotsEach = 10000, 2000, 50
	flavor := reservations.Flavor{Name: "m64", MemoryMB: 65536, VCPUs: 16}
	policy := reservations.DefaultPolicy()
	host := func(i int, cordon string) reservations.Write {
		name, room := fmt.Sprint("host-", i), reservations.Resources{2 << 20, 512}
		return reservations.Write{Record: &reservations.Host{
			ID: name, Cordon: cordon, Service: reservations.Service{Name: name, Node: name, Zone: "az-a", Enabled: true, Up: true},
			Inventory: reservations.Inventory{Capacity: room, MaxUnit: room},
		}}
	}
	writes := []reservations.Write{{Record: &reservations.Catalog{Flavors: []reservations.Flavor{flavor}}}}
	for i := range hostCount {
		writes = append(writes, host(i, ""))
	}
	for p := range poolCount {
		key := reservations.PoolKey{Project: fmt.Sprint("project-", p), Group: policy.GroupOf(flavor), Zone: "az-a"}
		writes = append(writes, reservations.Write{Record: &reservations.Commitment{
			ID: key.Project, PoolKey: key, Amount: slotsEach * flavor.MemoryMB, Status: reservations.Confirmed,
		}})
		for s := range slotsEach {
			writes = append(writes, reservations.Write{Record: &reservations.Slot{
				Host: fmt.Sprint("host-", (p*slotsEach+s)%hostCount), Pool: key, Kept: reservations.Amount{flavor.MemoryMB}, Size: flavor.Size(false),
			}})
		}
	}
	l := reservations.NewLedger(policy)
	l.Apply(writes)
	keys := l.Totals().Planned
	if !l.PoolTotals(keys[0], time.Time{}).Whole {
		b.Fatal("the pools are not whole")
	}

	b.Run("totals", func(b *testing.B) {
		for b.Loop() {
			l.Totals()
		}
	})
	for _, temperature := range []string{"warm", "cold"} {
		b.Run("pools/"+temperature, func(b *testing.B) {
			const views = poolCount * slotsEach / slotsPerView
			for b.Loop() {
				if temperature == "cold" {
					l.Apply([]reservations.Write{host(0, "maintenance"), host(0, "")})
				}
				for _, key := range keys {
					l.PoolTotals(key, time.Time{})
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*views), "ns/view")
		})
	}
}
