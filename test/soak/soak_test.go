package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/slotkeeper/slotkeeper/internal/testkit/testenv"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestShortRunBreaksNoRule(t *testing.T) {
	t.Parallel()
	for i, profile := range Profiles {
		t.Run(string(profile), func(t *testing.T) {
			t.Parallel()
			config := Config{Profile: profile, Seed: uint64(i + 1), Operations: 500}
			if testenv.Real() {
				config.RedisURL, config.Operations = testenv.StartRedis(t).URL(), 800
			} else {
				config.RedisURL = "redis://" + miniredis.RunT(t).Addr()
			}
			result, err := Run(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			if result.Entitled.All == 0 || result.Others.Refused == 0 || result.Moves.All == 0 || result.Batches == 0 {
				t.Errorf("the run never filled the cloud, or lacks a kind of operation: %+v", result)
			}
			// Among faults, every pool may be in doubt for the whole of a short run.
			if !profile.hasFaults() && result.Covered == 0 {
				t.Error("the books never proved a boot covered")
			}
			if profile == Terms && (result.BeyondCap == 0 || result.HostsAtLimit == 0) {
				t.Errorf("the caps bound %d boots, and the limit on servers %d hosts", result.BeyondCap, result.HostsAtLimit)
			}
			if b := result.Booked; profile == Bookings && min(b.New.Refused, b.Changes.All, b.Covered, b.Ended, b.Ignored) == 0 {
				t.Errorf("the run lacks a part of a booking's life: %+v", b)
			}
			if profile.isWide() && result.MostHostsFreed <= 32 {
				t.Errorf("a sweep freed room on only %d hosts", result.MostHostsFreed)
			}
		})
	}
}

func TestShortRunWithFailover(t *testing.T) {
	t.Parallel()
	for _, protect := range []reservations.Protection{reservations.ProtectCommitted, reservations.ProtectAll} {
		t.Run(string(protect), func(t *testing.T) {
			t.Parallel()
			result, err := Run(t.Context(), Config{Profile: Mixed, Seed: 1, Operations: 700, Failover: protect, RedisURL: redisFor(t)})
			if err != nil || result.Kills.Evacuated+result.Kills.Replaced == 0 {
				t.Errorf("got %v and %+v, want no broken rule and some servers or slots that were judged", err, result.Kills)
			}
		})
	}
}

func redisFor(t *testing.T) (url string) {
	if testenv.Real() {
		return testenv.StartRedis(t).URL()
	}
	return "redis://" + miniredis.RunT(t).Addr()
}

func TestSameSeedSameRun(t *testing.T) {
	t.Parallel()
	var results [2]Result
	for i := range results {
		var err error
		config := Config{Profile: Faults, Seed: 7, Operations: 600, RedisURL: testenv.StartRedis(t).URL()}
		if results[i], err = Run(t.Context(), config); err != nil {
			t.Fatal(err)
		}
	}
	if results[0] != results[1] {
		t.Errorf("two runs differ:\n%+v\n%+v", results[0], results[1])
	}
}

func TestReportPrintsAMiss(t *testing.T) {
	var text strings.Builder
	report(&text, map[Profile]Result{
		Single: {Entitled: Asked{2000, 3}, RefusedBy: [causes]int{OwnMove: 3}},
		Mixed:  {Entitled: Asked{100, 1}, RefusedBy: [causes]int{Scattered: 1}},
	})
	for _, want := range []string{
		"| Entitled boots refused | 3 (0.15 %) | 1 (1 %) |", "| One of the pool's servers was moving | 3 | 0 |",
		"under 0.1 % is MISSED", "under 2 % is met",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &text)
		}
	}
}

func TestComparisonPrintsBothShares(t *testing.T) {
	var text strings.Builder
	compare(&text, map[Profile]Result{Faults: {Entitled: Asked{200, 10}}}, map[Profile]Result{Faults: {Entitled: Asked{100, 1}}})
	without, with, _ := strings.Cut(text.String(), "-failover committed")
	if !strings.Contains(without, "| Refused | 10 (5 %) |") || !strings.Contains(with, "| Refused | 1 (1 %) |") {
		t.Errorf("the comparison is:\n%s", &text)
	}
}

// The simulation is built again with a safeguard cut out of the source, and must notice.
func TestItHasTeeth(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "redis-server")
	for _, mutation := range []struct {
		name  string
		cuts  map[string][]string
		rules []string
		flags []string
	}{
		{
			"the recheck in the hold script",
			map[string][]string{"cache/lua/hold.lua": {"conflict() or oversold(list) or crowded(list)", "nil"}},
			[]string{RuleOversale, RuleSlots, RuleKeep}, nil,
		},
		{
			// Either safeguard is enough to keep strangers out until the planner has run.
			"a pool keeping what it frees",
			map[string][]string{
				"reservations/settle.go":   {"tx.keep(f)", "_ = f", "\ttx.offerVacated()\n", "\n"},
				"reservations/schedule.go": {"l.owedRoom()", "nil"},
			},
			[]string{RuleKeep, RuleCovered}, nil,
		},
		{
			"the spare room for the servers of a failed host",
			map[string][]string{"reservations/failover_schedule.go": {"c.Move && tx.isEvacuee(c)", "false"}},
			[]string{RuleFailover}, []string{"-failover", "committed"},
		},
		{
			"booked room for members",
			map[string][]string{"reservations/booking_schedule.go": {"if h.own(c.need).Fits(room) {", "if _ = room; false {"}},
			[]string{RuleBooked}, []string{"-profile", "bookings"},
		},
		{
			"a hint being ignored once the booking is used up",
			map[string][]string{"reservations/booking_member.go": {"taken >= b.Count", "false"}},
			[]string{RuleConsent}, []string{"-profile", "bookings"},
		},
		{
			"the ending of members",
			map[string][]string{"internal/engine/ending.go": {"len(due) == 0 ||", "true ||"}},
			[]string{RuleEnded}, []string{"-profile", "bookings"},
		},
	} {
		t.Run(mutation.name, func(t *testing.T) {
			t.Parallel()
			soakRun := exec.CommandContext(t.Context(), "go", "run", "-overlay", overlay(t, mutation.cuts),
				".", "-profile", "mixed", "-operations", "5000")
			soakRun.Args = append(soakRun.Args, mutation.flags...)
			output, err := soakRun.CombinedOutput()
			t.Logf("%s", output)
			for _, rule := range mutation.rules {
				if err != nil && strings.Contains(string(output), rule) {
					return
				}
			}
			t.Errorf("the soak did not report any of %q (exit: %v)", mutation.rules, err)
		})
	}
}

// overlay returns a build overlay in which each old text of a file, followed by its new one, is replaced.
func overlay(t *testing.T, cuts map[string][]string) string {
	mutants := map[string]string{}
	for file, replacements := range cuts {
		path, err := filepath.Abs(filepath.Join("..", "..", file))
		if err != nil {
			t.Fatal(err)
		}
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i := 0; i < len(replacements); i += 2 {
			if strings.Count(string(source), replacements[i]) != 1 {
				t.Fatalf("%s no longer has %q exactly once", file, replacements[i])
			}
		}
		mutants[path] = writeTemp(t, filepath.Base(file), strings.NewReplacer(replacements...).Replace(string(source)))
	}
	index, _ := json.Marshal(map[string]any{"Replace": mutants})
	return writeTemp(t, "overlay.json", string(index))
}

func writeTemp(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
