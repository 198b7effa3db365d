package reservations

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func (c *testCloud) fail(hosts ...string) {
	services := map[string]Service{}
	for _, id := range hosts {
		s := c.Host(id).Service
		s.Up = false
		services[id] = s
	}
	c.do(func(tx *Tx) { tx.ObserveServices(services) })
}

func (c *testCloud) planAll() {
	outdated, incomplete := c.PoolsToPlan()
	for _, key := range append(outdated, incomplete...) {
		c.do(func(tx *Tx) { tx.Plan(key) })
	}
}

func TestOwedRoomIsNotForStrangersOrNewCommitments(t *testing.T) {
	// More pools are displaced than one change repairs, and there is room for them all and for two servers more.
	const pools = 2 * mostRepaired
	hosts, failing := gibs{"extra": 32}, []string{}
	for i := range pools / 16 {
		failing = append(failing, fmt.Sprint("failing", i))
		hosts[failing[i]], hosts[fmt.Sprint("spare", i)] = 256, 256
	}
	c := newTestCloud(t, hosts)
	for i := range pools {
		c.give(fmt.Sprint("p", i), 16, gibs{failing[i/16]: 16})
	}
	c.fail(failing...)
	if outdated, _ := c.PoolsToPlan(); len(outdated) == 0 {
		t.Fatal("one change repaired every pool, so nothing is owed")
	}

	if err := commit(c.Ledger, commitmentOf("new", "newcomer", RAM, 48<<10)); err == nil || !strings.Contains(err.Error(), "32 GiB would fit") {
		t.Errorf("a new commitment that needs owed room: %v", err)
	}
	junior := commitmentOf("junior", "junior", RAM, 64<<10)
	c.put(&junior)
	if d := c.schedule(c.request("junior", 64)); d.Outcome != Refused {
		t.Errorf("a boot of a pool that was never placed is %s, want it refused", d.Outcome)
	}
	c.Apply([]Write{{Record: &junior, Remove: true}})
	booted := 0
	for c.schedule(c.request("stranger", 16)).Outcome != Refused {
		booted++
	}
	if d := c.schedule(c.request("stranger", 16)); booted != 2 || !slices.ContainsFunc(d.Dropped, func(x Dropped) bool { return x.Reason == RoomOwed }) {
		t.Errorf("strangers booted %d servers and then got %+v; want 2, and hosts dropped as owed", booted, d.Dropped)
	}
	c.planAll()
	for _, p := range c.Pools(testTime) {
		if !p.Whole {
			t.Fatalf("%s stays short: %s", p.Project, p.Reason)
		}
	}
}

func TestPoolThatWasOncePlacedIsServedFirst(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 64, "h2": 64})
	running := c.run("stranger", "h2", 64)
	c.give("old", 64, gibs{"h1": 64})
	c.do(func(tx *Tx) { _ = tx.Commit([]Commitment{commitmentOf("huge", "never", RAM, 50<<20)}, false) })
	c.fail("h1")
	c.delete(running, "h2")
	c.wantSlots("old", gibs{"h2": 64})
	c.wantSlots("never", nil)
}

func TestUnsureCallProtectsTheSlots(t *testing.T) {
	for name, want := range map[string]struct {
		project string
		trusted string
		hosts   []string
	}{
		"a stranger gets only hosts without slots": {project: "stranger", hosts: []string{"empty"}},
		"and those that the caller vouches for":    {project: "stranger", trusted: "h2", hosts: []string{"empty", "h2"}},
		"an owner still gets its slot":             {project: "alpha", hosts: []string{"h1", "empty"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestCloud(t, gibs{"empty": 128, "h1": 128, "h2": 128})
			c.give("alpha", 64, gibs{"h1": 64})
			c.give("beta", 64, gibs{"h2": 64})
			var d Decision
			opts := ScheduleOptions{Fresh: true, Guard: &Guard{MayGiveFreeRoom: func(id string) bool { return id == want.trusted }}}
			c.do(func(tx *Tx) { d = tx.Schedule(c.request(want.project, 32), opts) })
			if !slices.Equal(d.Hosts, want.hosts) || !d.Guarded || d.Dropped[0].Reason != HostUnsure {
				t.Errorf("decision = %+v, want %v and the rest dropped as unsure", d, want.hosts)
			}
		})
	}
}

func TestProspectsChangeOnlyWithWhatCouldHelp(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 24})
	c.give("alpha", 64, nil)
	c.planAll()
	var tiny string
	for _, step := range []struct {
		what    string
		do      func()
		changes bool
	}{
		{"planning again", c.planAll, false},
		{"another project's boot", func() { tiny = c.run("beta", "h1", 8) }, false},
		{"a new generation", func() { c.edit("h1", func(h *Host) { h.Inventory.Generation++ }) }, false},
		{"a deletion", func() { c.delete(tiny, "h1") }, true},
		{"a new host", func() { c.put(hostOf("h2", 64)) }, true},
		{"new flavors", func() { c.put(&Catalog{evenFlavors[:1]}) }, true},
	} {
		before := c.Prospects(poolOf("alpha"))
		if step.do(); (c.Prospects(poolOf("alpha")) != before) != step.changes {
			t.Errorf("after %s, changed = %t", step.what, !step.changes)
		}
	}
}

func TestInterruptedDecisionLeavesNoTrace(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 128, "h2": 128})
	before := describe(c.Ledger, testTime)
	for allowed := 0; ; allowed++ {
		asked := 0
		finished := c.Until(func() bool { asked++; return asked > allowed }, func() {
			_, _ = c.Decide(testTime, func(tx *Tx) error { return tx.Commit([]Commitment{commitmentOf("c", "alpha", RAM, 208<<10)}, true) })
		})
		if after := describe(c.Ledger, testTime); after != before {
			t.Fatalf("stopped after %d steps, the ledger has\n%s", allowed, onlyIn(after, before))
		}
		if finished {
			if allowed < 3 {
				t.Errorf("the decision asked only %d times whether to stop", allowed)
			}
			return
		}
	}
}

func TestTimeEndsAndForgetsCommitments(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 256})
	var ending []Commitment
	for _, project := range []string{"alpha", "beta", "gamma"} {
		commitment := commitmentOf(project, project, RAM, 64<<10)
		commitment.End = testTime.Add(time.Hour)
		ending = append(ending, commitment)
	}
	if c.Aging(testTime) || commit(c.Ledger, ending...) != nil || c.Aging(testTime.Add(time.Hour-time.Millisecond)) {
		t.Fatal("something is due before the end")
	}
	advance := func(now time.Time) (changes int) {
		for ; c.Aging(now); changes++ {
			change, _ := c.Decide(now, func(tx *Tx) error { tx.AdvanceSome(2); return nil })
			c.Apply(change.Writes)
		}
		return changes
	}
	if got := advance(testTime.Add(time.Hour)); got != 2 || len(c.SlotsOn("h1")) > 0 {
		t.Errorf("three pools ended in %d changes and left %v, want 2 and no slot", got, c.SlotsOn("h1"))
	}
	ended := c.Commitment("alpha")
	if advance(ended.End.Add(KeepEndedLocal)); len(c.Commitments()) != 3 {
		t.Error("ended commitments were forgotten early")
	}
	later := ended.End.Add(KeepEndedLocal + time.Second)
	advance(later)
	if change, _ := c.Decide(later, func(tx *Tx) error { tx.Adopt([]Record{ended}); return nil }); len(c.Commitments())+len(change.Writes) > 0 {
		t.Errorf("commitments = %v, and an old copy writes %v; want none", c.Commitments(), change.Writes)
	}
}

func TestSplitKeepsAPoolEstablished(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 128})
	whole := commitmentOf("whole", "alpha", RAM, 128<<10)
	c.mustCommit(whole)
	c.fail("h1")
	whole.Status = Superseded
	c.mustCommit(whole, commitmentOf("a", "alpha", RAM, 64<<10), commitmentOf("b", "alpha", RAM, 64<<10))
	c.wantState("a", StateDegraded, "the compute service is down")
}

func TestGuardCoversASlotThatIsHeldButNotClaimed(t *testing.T) {
	c := newTestCloud(t, gibs{"h1": 128})
	c.give("alpha", 64, gibs{"h1": 64})
	c.schedule(c.request("alpha", 64))
	var d Decision
	opts := ScheduleOptions{Fresh: true, Guard: &Guard{MayGiveFreeRoom: func(string) bool { return false }}}
	if c.do(func(tx *Tx) { d = tx.Schedule(c.request("stranger", 64), opts) }); d.Outcome != Refused {
		t.Errorf("outcome = %s, want it refused", d.Outcome)
	}
}
