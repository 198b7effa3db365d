package engine_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/engine/history"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	. "github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func answerOf(w *World, e *engine.Engine, project, flavor string, hosts ...string) []string {
	w.T.Helper()
	answer, err := e.Hook(w.Ctx, body(w, project, flavor, hosts...))
	w.Must(err)
	return answer
}

// wantGuard looks at a project's latest decision.
func wantGuard(w *World, project string, want engine.Guard) {
	w.T.Helper()
	found, err := w.Engine().History().Decisions(w.Ctx, history.Query{Project: project, Limit: 1}, false)
	w.Must(err)
	if len(found) == 0 || found[0].Guard != string(want) {
		w.T.Errorf("the last decision for %s is %+v, want the guard %q", project, found, want)
	}
}

func wantDoubt(w *World, want string) {
	w.T.Helper()
	if cause, _ := w.Engine().Doubting(); (cause == "") != (want == "") || !strings.Contains(cause, want) {
		w.T.Fatalf("the cause for doubt is %q, want %q", cause, want)
	}
}

func TestStrangerGetsNoReservedRoomFromALedgerThatMayBeStale(t *testing.T) {
	for cause, missCalls := range map[string]func(w *World){
		"just started": func(w *World) {
			w.Replicas = nil // Its lease runs on.
			w.Must(w.AddReplica().Load(w.Ctx))
		},
		"Redis has been away": func(w *World) {
			w.Redis.FlushAll()
			_, err := w.Engine().Store().Recover(w.Ctx)
			w.Must(err)
		},
		"got an error": func(w *World) { w.Engine().TurnedAway(engine.Overloaded, "nova", "") },
	} {
		t.Run(cause, func(t *testing.T) {
			w := New(t, Config{Hosts: []int64{128, 128}})
			w.Commit("alpha", 128)
			w.Commit("gamma", 64)
			shared := slices.Collect(maps.Keys(w.Slots("gamma")))[0]
			run(w, "beta", "c8_m32", shared) // Nova got no answer, and took half the free room.
			missCalls(w)
			wantDoubt(w, cause)

			if got := answerOf(w, w.Engine(), "beta", "c16_m64"); len(got) > 0 {
				t.Errorf("beta was given %v, where 32 GiB are free", got)
			}
			wantGuard(w, "beta", engine.GuardStale)
			w.Boot("beta", "c8_m32")
			w.Boot("alpha", "c32_m128")
			w.Boot("gamma", "c16_m64")
			w.Run(5 * time.Second)
			wantDoubt(w, "")
		})
	}
}

func TestFreeRoomGoesToSlotsThatWereBuiltOverWhileNobodyAnswered(t *testing.T) {
	for name, readable := range map[string]bool{"the host can be read": true, "the host cannot be read yet": false} {
		t.Run(name, func(t *testing.T) {
			w := New(t, Config{Hosts: []int64{64, 64, 32}})
			w.Commit("alpha", 64)
			builtOver := slices.Collect(maps.Keys(w.Slots("alpha")))[0]
			run(w, "beta", "c16_m64", builtOver)
			w.Replicas = nil
			e := w.AddReplica()
			w.Must(e.Load(w.Ctx))
			if !readable { // Placement lists its providers, and then fails.
				w.Cloud.SetInterceptor(func(service simcloud.Service, _ *http.Request) {
					if service == simcloud.Placement {
						w.Cloud.SetFault(service, simcloud.FaultDown)
					}
				})
			}

			if got := answerOf(w, e, "beta", "c16_m64"); len(got) > 0 {
				t.Errorf("beta was given %v, which is the only room left for alpha", got)
			}
			if len(answerOf(w, e, "beta", "c8_m32")) == 0 {
				t.Error("beta was refused room that no slot needs")
			}
		})
	}
}

func TestDoubtEndsWithoutTheLeaseButNotWithoutPlacement(t *testing.T) {
	w := New(t, Config{Hosts: []int64{128, 64}})
	w.Commit("alpha", 96)
	w.Replicas = nil
	e := w.AddReplica()
	w.Must(e.Load(w.Ctx))
	w.Cloud.SetFault(simcloud.Placement, simcloud.FaultDown)
	e.Tick(w.Ctx)
	for host := range w.Slots("alpha") {
		if got := answerOf(w, e, "beta", "c4_m16", host); len(got) > 0 {
			t.Errorf("beta was given %v, which could not be read", got)
		}
	}
	if len(answerOf(w, e, "alpha", "c16_m64")) == 0 {
		t.Error("alpha did not get its slot")
	}

	w.Cloud.SetFault(simcloud.Placement, simcloud.Healthy)
	w.Run(time.Second)
	wantDoubt(w, "")
	if e.Lease().Token != "" {
		t.Error("the dead replica's lease has run out already, so this shows nothing")
	}
	w.Boot("beta", "c4_m16")
	wantGuard(w, "beta", "")
}

func TestProcessThatStoodStillDoubtsItsLedger(t *testing.T) {
	w := New(t, Config{Hosts: []int64{64}})
	w.Cloud.SetFault(simcloud.Placement, simcloud.FaultDown)
	w.Skip(time.Minute)
	wantDoubt(w, "stood still")
	leap(w, 70*time.Second)
	wantWarnings(w, w.Engine(), "ledger_in_doubt")
}

func TestCallWhoseHoldCannotBeStoredProtectsTheSlots(t *testing.T) {
	w := New(t, Config{Hosts: []int64{160, 32}})
	w.Commit("alpha", 64)
	w.Commit("gamma", 64)
	w.WantSlots("gamma", gibs{"hv-1": 64})
	late, cancel := context.WithDeadline(w.Ctx, time.Time{})
	defer cancel()
	for _, c := range []struct{ project, flavor, want string }{
		{"beta", "c8_m32", "[hv-2]"},
		{"alpha", "c16_m64", "[hv-1]"},
		{"alpha", "c16_m64", "[]"}, // It would land in gamma's slot.
	} {
		if got, err := w.Engine().Hook(late, body(w, c.project, c.flavor)); err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%s got %v, %v; want %s", c.project, got, err, c.want)
		}
		wantGuard(w, c.project, engine.GuardUnstored)
	}
	w.Must(w.Engine().Store().Health().Err)
	w.Run(time.Second)
	wantHeld(w, gibs{"hv-1": 64})
}

func TestReplicasWithoutRedisDivideTheHosts(t *testing.T) {
	for replicas := 1; replicas <= 3; replicas++ {
		t.Run(fmt.Sprint(replicas), func(t *testing.T) {
			const hosts = 12
			w := New(t, Config{Hosts: slices.Repeat([]int64{160}, hosts)})
			w.Commit("alpha", hosts*128)
			for range replicas { // One of them stops again, and has no share.
				w.Start()
			}
			w.Replicas[replicas].Stop(w.Ctx)
			w.Kill(w.Replicas[replicas])
			w.Run(time.Second)
			w.Redis.SetError("ERR out of order")

			var given []string
			for _, e := range w.Replicas {
				for range hosts {
					if answer := answerOf(w, e, "beta", "c8_m32"); len(answer) > 0 {
						given = append(given, answer[0])
					}
				}
				if len(answerOf(w, e, "alpha", "c32_m128")) == 0 {
					t.Errorf("%s did not give alpha its slot", e.Name())
				}
			}
			if slices.Sort(given); len(given) != hosts || len(slices.Compact(slices.Clone(given))) != hosts {
				t.Errorf("beta was given %v, want each host's free room once", given)
			}
			w.Redis.SetError("")
			online(w)
			wantGuard(w, "beta", map[bool]engine.Guard{true: engine.GuardDivided}[replicas > 1])
		})
	}
}

func wantWarnings(w *World, e *engine.Engine, kinds ...string) (messages string) {
	w.T.Helper()
	var got []string
	for _, warning := range e.Warnings(w.Ctx) {
		got, messages = append(got, warning.Kind), messages+warning.Message
	}
	if !slices.Equal(got, kinds) {
		w.T.Errorf("warnings = %v (%s), want %v", got, messages, kinds)
	}
	return messages
}

func TestReplicasWhoseSettingsDifferSaySo(t *testing.T) {
	holdTime := time.Minute
	w := New(t, Config{Hosts: []int64{64}, Policy: func(p *reservations.Policy) { p.HoldTime = holdTime }})
	w.Start()
	w.Run(6 * time.Second)
	wantWarnings(w, w.Engine())

	w.Kill(w.Replicas[1])
	holdTime = time.Hour
	w.Start()
	w.Run(12 * time.Second)
	if message := wantWarnings(w, w.Engine(), "settings_differ"); !strings.HasSuffix(message, ": hold_time") || !strings.Contains(w.Logs(), message) {
		t.Errorf("%q should name just that setting, and be in the log", message)
	}
}

func TestStormOfRefusalsCostsFewReadsAndCrowdsOutNoOwner(t *testing.T) {
	for _, stormer := range []string{"beta", "gamma"} { // Without a commitment, and with one that is used up.
		t.Run(stormer, func(t *testing.T) {
			w := New(t, Config{Hosts: slices.Repeat([]int64{128}, 20)})
			w.Commit("gamma", 64)
			w.Commit("alpha", 64)
			own := map[string]string{"gamma": w.Boot("gamma", "c16_m64"), "alpha": w.Boot("alpha", "c16_m64")}
			w.Fill("beta", "c16_m64")
			settle(w)

			const refusals = 300
			reads := 0
			w.Cloud.SetInterceptor(func(service simcloud.Service, _ *http.Request) {
				if service == simcloud.Placement {
					reads++
				}
			})
			for range refusals {
				if got := answerOf(w, w.Engine(), stormer, "c16_m64"); len(got) > 0 {
					t.Fatalf("%s was given %v", stormer, got)
				}
			}
			if reads >= refusals/2 {
				t.Errorf("%d reads of Placement for %d refusals", reads, refusals)
			}
			for project, id := range own {
				w.Must(w.Cloud.Delete(w.Ctx, id))
				w.Boot(project, "c16_m64")
			}
		})
	}
}
