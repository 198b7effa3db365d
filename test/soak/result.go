package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Result is what runs have counted.
type Result struct {
	Operations int
	// Entitled counts the servers that the cloud's books say were within a commitment, and Others the rest.
	Entitled, Others, Moves Asked
	// Covered counts the entitled servers for which the books prove a slot, so that a refusal breaks a rule.
	Covered int
	// RefusedBy says why the refused ones were not covered.
	RefusedBy [causes]int
	// RoomChecks counts the times that slots, grants and batches were held against the room on the
	// books. RoomExcused counts those that failed and were excused.
	RoomChecks  int
	RoomExcused [causes]int
	// Happened counts the excuses that were given.
	Happened                 [causes]int
	Batches, BatchesRejected int
	// Whole and Reported count pools at the checkpoints: with all their pieces, or shown not to have them.
	Whole, Reported int
	// Taken and Capacity sum the RAM that is used or reserved, and all RAM, over the steps.
	Taken, Capacity float64
	// These show how far beyond the code's limits a run has gone at one instant.
	MostHostsFreed, MostPoolsDisplaced int
	// BeyondCap counts the requests that only a cap did not allow, and HostsAtLimit the hosts that had free RAM but no free place at a checkpoint.
	BeyondCap, HostsAtLimit int

	Kills  Kills
	Booked Booked
}

// Asked counts requests, and those of them that found no host.
type Asked struct{ All, Refused int }

func (a *Asked) add(n int, refused bool) {
	if a.All += n; refused {
		a.Refused += n
	}
}

func (a Asked) plus(b Asked) Asked { return Asked{a.All + b.All, a.Refused + b.Refused} }

// Add sums two results.
func (r *Result) Add(o Result) {
	r.Operations, r.Covered, r.RoomChecks = r.Operations+o.Operations, r.Covered+o.Covered, r.RoomChecks+o.RoomChecks
	r.Entitled, r.Others, r.Moves = r.Entitled.plus(o.Entitled), r.Others.plus(o.Others), r.Moves.plus(o.Moves)
	for c := range causes {
		r.RefusedBy[c] += o.RefusedBy[c]
		r.RoomExcused[c] += o.RoomExcused[c]
		r.Happened[c] += o.Happened[c]
	}
	r.Kills, r.Booked = r.Kills.plus(o.Kills), r.Booked.plus(o.Booked)
	r.BeyondCap, r.HostsAtLimit = r.BeyondCap+o.BeyondCap, r.HostsAtLimit+o.HostsAtLimit
	r.Batches, r.BatchesRejected = r.Batches+o.Batches, r.BatchesRejected+o.BatchesRejected
	r.Whole, r.Reported, r.Taken, r.Capacity = r.Whole+o.Whole, r.Reported+o.Reported, r.Taken+o.Taken, r.Capacity+o.Capacity
	r.MostHostsFreed, r.MostPoolsDisplaced = max(r.MostHostsFreed, o.MostHostsFreed), max(r.MostPoolsDisplaced, o.MostPoolsDisplaced)
}

// targets has the share of entitled boots, in percent, below which the refused ones should stay.
// A miss is printed. It breaks no rule, since each such refusal has a cause that is not promised.
var targets = map[Profile]float64{Single: 0.1, Mixed: 2}

var english = message.NewPrinter(language.English)

func number(n int) string { return english.Sprint(n) }

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func share(part, whole int) string {
	if part == 0 {
		return "0"
	}
	return fmt.Sprintf("%s (%.3g %%)", number(part), percent(part, whole))
}

// table prints Markdown, with a column for each profile that has run.
type table struct {
	out      io.Writer
	profiles []Profile
	totals   map[Profile]Result
}

func newTable(out io.Writer, totals map[Profile]Result) table {
	t := table{out: out, totals: totals}
	for _, p := range Profiles {
		if _, ran := totals[p]; ran {
			t.profiles = append(t.profiles, p)
		}
	}
	return t
}

func (t table) begin(title string) {
	cells := []string{title}
	for _, p := range t.profiles {
		cells = append(cells, "`"+string(p)+"`")
	}
	fmt.Fprintf(t.out, "\n| %s |\n%s|\n", strings.Join(cells, " | "), strings.Repeat("| --- ", len(cells)))
}

func (t table) row(title string, cell func(Result) string) {
	cells := []string{title}
	for _, p := range t.profiles {
		cells = append(cells, cell(t.totals[p]))
	}
	fmt.Fprintf(t.out, "| %s |\n", strings.Join(cells, " | "))
}

// compare prints the same runs without failover and with it.
func compare(out io.Writer, without, with map[Profile]Result) {
	for _, part := range []struct {
		title  string
		totals map[Profile]Result
	}{{"Without failover", without}, {"With `-failover committed`", with}} {
		t := newTable(out, part.totals)
		t.begin(part.title)
		t.row("Entitled boots", func(r Result) string { return number(r.Entitled.All) })
		t.row("Refused", func(r Result) string { return share(r.Entitled.Refused, r.Entitled.All) })
		t.row("Refused after a host's fault", func(r Result) string { return share(r.RefusedBy[HostFault], r.Entitled.All) })
	}
}

// report prints the three tables of docs/guarantees.md, a fourth about the workload, and the targets.
func report(out io.Writer, totals map[Profile]Result) {
	t := newTable(out, totals)
	t.begin("")
	t.row("Operations", func(r Result) string { return number(r.Operations) })
	t.row("RAM used or reserved", func(r Result) string { return fmt.Sprintf("%.1f %%", 100*r.Taken/r.Capacity) })
	t.row("Entitled boots", func(r Result) string { return number(r.Entitled.All) })
	t.row("Those that the books prove covered", func(r Result) string { return share(r.Covered, r.Entitled.All) })
	t.row("Entitled boots refused", func(r Result) string { return share(r.Entitled.Refused, r.Entitled.All) })

	t.begin("Why an entitled boot was refused")
	for c := Bypass; c < causes; c++ {
		t.row(causeNames[c], func(r Result) string { return number(r.RefusedBy[c]) })
	}

	t.begin("Checks of room")
	t.row("Made", func(r Result) string { return number(r.RoomChecks) })
	for _, c := range []Cause{Bypass, HostFault, RedisOutage} {
		t.row("Failed and excused: "+causeNames[c], func(r Result) string { return share(r.RoomExcused[c], r.RoomChecks) })
	}

	t.begin("The workload")
	asked := func(a Asked) string {
		return fmt.Sprintf("%s, %.0f %% refused", number(a.All), percent(a.Refused, a.All))
	}
	t.row("Other boots", func(r Result) string { return asked(r.Others) })
	t.row("Moves", func(r Result) string { return asked(r.Moves) })
	t.row("Batches of commitment changes", func(r Result) string { return asked(Asked{r.Batches, r.BatchesRejected}) })
	for _, c := range []Cause{Bypass, HostFault, RedisOutage, CloudOutage, LeftHold} {
		t.row(causeNames[c], func(r Result) string { return number(r.Happened[c]) })
	}
	t.row("Boots within a commitment's RAM but beyond its cap", func(r Result) string { return number(r.BeyondCap) })
	t.row("Hosts at rest with free RAM but no free place", func(r Result) string { return number(r.HostsAtLimit) })
	t.row("Most hosts freed in one sweep", func(r Result) string { return number(r.MostHostsFreed) })
	t.row("Most pools displaced by one rack", func(r Result) string { return number(r.MostPoolsDisplaced) })
	t.row("Pools shown as accepted at rest", func(r Result) string { return share(r.Whole, r.Whole+r.Reported) })

	if slices.ContainsFunc(t.profiles, func(p Profile) bool { return totals[p].Kills.All > 0 }) {
		t.begin("Failover")
		t.row("Hosts killed", func(r Result) string { return number(r.Kills.All) })
		t.row("Those shown as protected, with no other fault", func(r Result) string { return number(r.Kills.Judged) })
		t.row("Their protected servers, all evacuated", func(r Result) string { return number(r.Kills.Evacuated) })
		t.row("Their slots, all replaced", func(r Result) string { return number(r.Kills.Replaced) })
	}

	if _, ran := totals[Bookings]; ran {
		b := table{out, []Profile{Bookings}, totals}
		b.begin("Bookings")
		b.row("New bookings", func(r Result) string { return asked(r.Booked.New) })
		b.row("Changes and cancellations", func(r Result) string { return asked(r.Booked.Changes) })
		b.row("Boots that the books prove covered, none refused", func(r Result) string { return number(r.Booked.Covered) })
		b.row("Servers ended, all with consent", func(r Result) string { return number(r.Booked.Ended) })
		b.row("Servers whose hint must not count, none ended", func(r Result) string { return number(r.Booked.Ignored) })
		b.row(causeNames[MemberStays], func(r Result) string { return number(r.Happened[MemberStays]) })
	}

	fmt.Fprintln(out)
	for _, p := range t.profiles {
		if target, has := targets[p]; has {
			refused, verdict := percent(totals[p].Entitled.Refused, totals[p].Entitled.All), "met"
			if refused >= target {
				verdict = "MISSED"
			}
			fmt.Fprintf(out, "%s: %.3f %% of entitled boots were refused. The target of under %g %% is %s.\n", p, refused, target, verdict)
		}
	}
}
