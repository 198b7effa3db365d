package reservations

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

func (c *testCloud) protect(protect Protection) {
	c.do(func(tx *Tx) {
		if err := tx.SetFailover("a", protect); err != nil {
			c.t.Fatal(err)
		}
	})
}

func (c *testCloud) takeDown(host string) {
	service := c.Host(host).Service
	service.Up = false
	c.do(func(tx *Tx) { tx.ObserveServices(map[string]Service{host: service}) })
}

// evacuate returns the host that a server is sent to, or "".
func (c *testCloud) evacuate(a *Allocation) string {
	req := c.request(a.Project, a.Size[MemoryMB]>>10)
	req.Instance, req.Move, req.IgnoreHosts = a.Consumer, true, []string{a.Host}
	if d := c.schedule(req); len(d.Hosts) > 0 {
		return d.Hosts[0]
	}
	return ""
}

// rebuilt returns a cloud with the same records, which remembers nothing.
func (c *testCloud) rebuilt() *testCloud {
	fresh := &testCloud{t: c.t, Ledger: NewLedger(*c.policy), serial: c.serial}
	fresh.put(slices.Collect(c.Records())...)
	return fresh
}

// After any history, a host that is shown as protected can fail, on any replica, and its load finds room in any order.
func TestProtectedHostsCanFail(t *testing.T) {
	var judged, exposed int
	for seed := range uint64(12) {
		random, protect := rand.New(rand.NewPCG(seed, 0)), []Protection{ProtectCommitted, ProtectAll}[seed%2]
		c := newTestCloud(t, gibs{"h1": 256, "h2": 256, "h3": 256, "h4": 256, "h5": 256})
		c.protect(protect)
		hosts := slices.Sorted(maps.Keys(c.hosts))
		for step := range 150 {
			project, host := fmt.Sprint("p", random.IntN(4)), hosts[random.IntN(len(hosts))]
			switch n, on := random.IntN(20), c.AllocationsOn(host); {
			case n < 11:
				c.boots(project, 16<<random.IntN(3))
			case n < 16 && len(on) > 0:
				c.delete(on[random.IntN(len(on))].Consumer, host)
			case n < 18:
				_ = c.try(commitmentOf(project, project, RAM, int64(1+random.IntN(18))*16<<10)) // It may be refused.
			case n < 19:
				c.do(func(tx *Tx) { tx.KeepSpare("a") })
			default:
				c.do(func(tx *Tx) { tx.TrimSpare("a") })
			}
			shown, _ := c.HostFailover(host)
			if step%5 != 0 {
				continue
			}
			other := c.rebuilt()
			if got, want := c.FailoverStatus("a"), other.FailoverStatus("a"); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, step %d: remembered %+v, but the records say %+v", seed, step, got, want)
			}
			if shown.Exposed {
				exposed++
			} else {
				judged += other.wantSurvival(host, random)
			}
		}
	}
	if judged < 100 || exposed == 0 {
		t.Errorf("%d evacuations were judged and %d hosts exposed, which is too few to mean much", judged, exposed)
	}
}

// wantSurvival fails a host and evacuates its protected servers, between which strangers take what they can.
func (c *testCloud) wantSurvival(host string, random *rand.Rand) (evacuated int) {
	short := func() (sum int64) {
		for _, p := range c.Pools(testTime) {
			sum += p.Short[RAM]
		}
		return sum
	}
	servers := slices.DeleteFunc(c.AllocationsOn(host), func(a *Allocation) bool {
		p := c.poolFor(a.owner(), c.hosts[host])
		return c.Protection("a") == ProtectCommitted && p.used[RAM] > p.committed()[RAM]
	})
	random.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	before := short()
	c.takeDown(host)
	for _, a := range servers {
		if c.fill(); c.evacuate(a) == "" {
			c.t.Fatalf("%s of %s found no host: %+v", a.Consumer, host, c.FailoverStatus("a"))
		}
	}
	if after := short(); after > before {
		c.t.Fatalf("pools are %d GiB short after %s has failed, and were %d before", after>>10, host, before>>10)
	}
	return len(servers)
}

func TestSpareKeepsTheLimitPerHost(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256, "h3": 256})
	terms := exactly(64)
	terms.MaxPerHost = 1
	c.protect(ProtectCommitted)
	key := c.accept(onTerms("db", "alpha", 128, terms))
	id, first := c.land(c.request("alpha", 64))
	c.fill()
	second := c.SlotsOf(key)[0].Host
	c.takeDown(first)
	if to := c.evacuate(c.hosts[first].allocations[id]); to == "" || to == second {
		t.Errorf("the server was sent to %q, want the host without the pool's slot on %s", to, second)
	}
	c.wantUse(key, 64, 64)
}

func TestUnprotectableLoadTakesNothingAndBlocksNothing(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256})
	terms := exactly(64)
	terms.MaxPerHost = 1
	c.protect(ProtectCommitted)
	c.accept(onTerms("db", "alpha", 128, terms))
	c.do(func(tx *Tx) { tx.KeepSpare("a"); tx.TrimSpare("a") })
	if s := c.FailoverStatus("a"); len(s.Exposed) > 0 || len(s.Unprotectable) != 2 || !s.Spare.IsZero() {
		t.Errorf("failover = %+v, want two unprotectable pieces and no spare", s)
	}
}

func TestSpareOfACappedPoolKeepsToTheCap(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256})
	c.protect(ProtectCommitted)
	capped := commitmentOf("c", "alpha", RAM, 128<<10)
	capped.Cap.Cores = 16 // Half of what its flavors would need.
	key := c.accept(capped)
	c.fill()
	from := c.SlotsOf(key)[0].Host
	c.takeDown(from)
	if slots := c.SlotsOf(key); len(slots) != 1 || slots[0].Host == from || slots[0].Size != (Resources{128 << 10, 16}) {
		t.Errorf("slots = %+v, want 128 GiB and 16 cores on the other host", slots)
	}
}

func TestBookingsMoveIntoTheSpare(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256})
	c.policy.Bookings.OnEnd = "none"
	c.protect(ProtectCommitted)
	book := func(id string, count int64) error {
		change, err := c.Decide(testTime, func(tx *Tx) error {
			window := Occurrence{Start: testTime.Add(time.Hour), End: testTime.Add(2 * time.Hour)}
			return tx.Book(&Booking{ID: id, Project: "alpha", Zone: "a", Flavor: evenFlavors[2], Count: count, Occurrences: []Occurrence{window}}, BookOptions{})
		})
		c.Apply(change.Writes)
		return err
	}
	if book("too-many", 5) == nil {
		t.Fatal("more than one host's worth was booked on two hosts")
	}
	if err := book("three", 3); err != nil {
		t.Fatal(err)
	}
	c.fill()
	from := c.BookedHosts()[0]
	c.takeDown(from)
	if hosts := c.BookedHosts(); len(hosts) != 1 || hosts[0] == from || c.FailsBookings(hosts[0]) {
		t.Errorf("the booking is on %v after %s has failed, want all of it kept on the other host", hosts, from)
	}
}

func TestScatteredPoolBootsInTheSpare(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 32, "h2": 32, "h3": 64})
	c.give("alpha", 64, gibs{"h1": 32, "h2": 32})
	c.put(&Failover{Zone: "a", Protect: ProtectCommitted}, &Spare{Host: "h3", Size: sizeOf(64)})
	if d := c.schedule(c.request("beta", 64)); d.Outcome != Refused || !d.KeptForFailover {
		t.Errorf("a stranger got %+v, want it kept for failover", d)
	}
	if d := c.schedule(c.request("alpha", 64)); d.Outcome != FromSpare {
		t.Fatalf("alpha got %+v, want the spare", d)
	}
	c.wantSlots("alpha", gibs{})
	// The new server's host is exposed now, so what alpha gave back on one other host is the beginning of its place.
	if s := c.FailoverStatus("a"); len(s.Exposed) != 1 || s.Spare[MemoryMB] != 32<<10 {
		t.Errorf("failover = %+v, want one exposed host and 32 GiB gathered", s)
	}
}

func TestResizeOffAFailedHostGetsNoMoreThanItsPlace(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 16, "h2": 64})
	c.give("alpha", 16, nil)
	id := c.run("alpha", "h1", 16)
	c.put(&Failover{Zone: "a", Protect: ProtectCommitted}, &Spare{Host: "h2", Size: sizeOf(64)})
	c.takeDown("h1")
	if to := c.evacuate(&Allocation{Host: "h1", Consumer: id, Project: "alpha", Size: sizeOf(32)}); to != "" {
		t.Errorf("the larger flavor was sent to %s", to)
	}
}

// The store refuses a change if an earlier one has touched a scope that it needs.
func TestChangesThatCountOnTheSameSpareConflict(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256})
	c.run("beta", "h1", 32)
	c.put(&Failover{Zone: "a", Protect: ProtectAll}, &Spare{Host: "h2", Size: sizeOf(128)})
	decide := func(act func(*Tx)) Change {
		change, _ := c.Decide(testTime, func(tx *Tx) error { act(tx); return nil })
		return change
	}
	boot := func(project string) Change {
		return decide(func(tx *Tx) { tx.Schedule(c.request(project, 64), ScheduleOptions{Fresh: true}) })
	}
	gamma, delta, trim := boot("gamma"), boot("delta"), decide(func(tx *Tx) { tx.TrimSpare("a") })
	for name, race := range map[string][2]Change{"two boots": {gamma, delta}, "a boot after a trim": {trim, gamma}, "a trim after a boot": {gamma, trim}} {
		if !slices.ContainsFunc(race[1].Needs, func(scope string) bool { return slices.Contains(race[0].Touches, scope) }) {
			t.Errorf("%s: the second needs %v, none of which is in %v", name, race[1].Needs, race[0].Touches)
		}
	}
	if len(trim.Rooms) != 1 || trim.Rooms[0].Slots[MemoryMB] >= 0 {
		t.Errorf("the trim changes the sums by %+v, want less in slots on h2", trim.Rooms)
	}
}

func TestPlaceIsMovedWhenAPeerComesToItsHost(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256, "h3": 256})
	c.give("alpha", 64, nil)
	id := c.run("alpha", "h1", 64)
	c.protect(ProtectCommitted)
	c.takeDown("h1")
	first := c.FailoverStatus("a").Moves[0].To
	c.put(&ServerGroup{ID: "apart", MostPerHost: 1, Members: []string{id, c.run("beta", first, 16)}})
	if s := c.FailoverStatus("a"); len(s.Exposed) != 1 {
		t.Errorf("failover = %+v, want h1 exposed, since Nova would refuse the place", s)
	}
	c.do(func(tx *Tx) { tx.KeepSpare("a") })
	if s := c.FailoverStatus("a"); len(s.Exposed) > 0 || len(s.Moves) != 1 || s.Moves[0].To == first {
		t.Errorf("failover = %+v, want a place away from %s", s, first)
	}
}

func TestProofIsForgottenWhenAPoolAvoidsTheSpare(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256, "h3": 256})
	c.give("alpha", 64, gibs{"h1": 64})
	c.protect(ProtectCommitted)
	spareHost := c.FailoverStatus("a").SpareHosts[0]
	c.put(&avoidance{Pool: poolOf("alpha"), Host: spareHost, Until: testTime.Add(time.Hour)})
	if s := c.FailoverStatus("a"); len(s.Exposed) != 1 {
		t.Errorf("failover = %+v, want h1 exposed, since its slot may not go to %s", s, spareHost)
	}
}

func TestServerThatNovaHasNotListedKeepsItsFlavor(t *testing.T) {
	ssd := flavorOf(16, 4, 0)
	ssd.Name, ssd.ExtraSpecs = "ssd", map[string]string{"trait:HW_CPU_X86_AVX2": "required"}
	c := newTestCloud(t, gibs{"h1": 16, "h2": 256, "h3": 64})
	c.put(&Catalog{append([]Flavor{ssd}, evenFlavors...)})
	for _, host := range []string{"h1", "h3"} {
		c.edit(host, func(h *Host) { h.Inventory.Traits = []string{"HW_CPU_X86_AVX2"} })
	}
	c.put(&Commitment{ID: "c", Source: Local, PoolKey: poolOf("alpha"), Resource: RAM, Amount: 16 << 10, Status: Confirmed, Revision: 1, Placed: 1},
		&Slot{Host: "h1", Pool: poolOf("alpha"), Kept: Amount{RAM: 16 << 10}, Size: sizeOf(16)},
		&Failover{Zone: "a", Protect: ProtectCommitted}, &Spare{Host: "h2", Size: sizeOf(64)})
	req := c.request("alpha", 16)
	req.Flavor, req.Hosts = ssd, req.Hosts[:1]
	c.schedule(req)
	if s := c.FailoverStatus("a"); len(s.Exposed) == 0 && !slices.Contains(s.SpareHosts, "h3") {
		t.Errorf("failover = %+v, want spare room on the other host with the trait", s)
	}
}

func TestSpareKeepsPlacesUnderTheLimitOnServers(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256, "h2": 256, "h3": 256})
	c.put(&Scheduler{Filters: []string{"NumInstancesFilter"}, MaxServersPerHost: 4})
	c.do(func(tx *Tx) { tx.CountPlaces() })
	c.protect(ProtectCommitted)
	c.accept(onTerms("web", "alpha", 48, exactly(16)))
	_, host := c.land(c.request("alpha", 16))
	c.boots("alpha", 16)
	c.fill()
	if shown, _ := c.HostFailover(host); shown.Exposed || c.wantSurvival(host, rand.New(rand.NewPCG(1, 0))) == 0 {
		t.Errorf("%s is %+v, want it protected and its servers evacuated", host, shown)
	}
	for id, h := range c.hosts {
		if n := len(h.allocations) + len(h.unclaimed); n > 4 {
			t.Errorf("%s has %d servers", id, n)
		}
	}
}

// Free room beside a slot must not take from a migration the slot that it could have used without that room.
func TestMoveKeepsItsPoolsSlotWhereItWouldBeExposed(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 32, "h2": 32})
	c.give("alpha", 32, gibs{"h2": 16})
	id := c.run("alpha", "h1", 16)
	c.run("beta", "h1", 16)
	c.put(&Failover{Zone: "a", Protect: ProtectCommitted})
	if to := c.evacuate(&Allocation{Host: "h1", Consumer: id, Project: "alpha", Size: sizeOf(16)}); to != "h2" {
		t.Errorf("the server was sent to %q, want h2", to)
	}
}

func TestServerThatIsKnownOnlyByItsHoldIsEvacuated(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 16, "h2": 16})
	c.give("alpha", 16, gibs{"h1": 16})
	c.protect(ProtectCommitted)
	req := c.request("alpha", 16)
	c.schedule(req)
	c.takeDown("h1")
	if to := c.evacuate(&Allocation{Host: "h1", Consumer: req.Instance, Project: "alpha", Size: sizeOf(16)}); to != "h2" {
		t.Errorf("the server was sent to %q, want h2", to)
	}
	if load := c.loadOf(c.hosts["h1"]).parts; len(load) > 0 {
		t.Errorf("the host that it is leaving still has the load %+v", load)
	}
}
