package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/testkit/benchkit"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// failoverCost measures a zone that has room for its spare, and a full one, which stays exposed and keeps looking for room.
func (b *bench) failoverCost() error {
	if err := b.failoverCostAt(90); err != nil {
		return err
	}
	return b.failoverCostAt(100)
}

// failoverCostAt calls one demo in rounds with and without failover, so that a slow spell of the machine hits both alike.
func (b *bench) failoverCostAt(percentFull int) error {
	const hosts, slots, rounds, callsPerRound = 5000, 50_000, 2, 200
	protect := cmp.Or(b.failover, "committed")
	fmt.Printf("Hook at %d hosts and %d slots, %d %% full, with failover for %s and without\n", hosts, slots, percentFull, protect)
	c, err := newCalls(hosts, slots)
	if err != nil {
		return err
	}
	c.full = percentFull == 100
	return b.withDemo(fmt.Sprintf("--hosts %d --slots %d --fill %d --traffic 0", hosts, slots, percentFull), func(d *deployment) error {
		type kind struct{ failover, refused bool }
		took := map[kind]benchkit.Times{}
		var shown openapi.Failover
		var one caller
		for range rounds {
			for _, setting := range []string{"", protect} {
				answer, err := b.SetFailover(d.service, "", setting)
				if err = cmp.Or(err, json.Unmarshal(answer, &shown)); err != nil {
					return err
				}
				b.Sleep(2 * time.Second)
				for range callsPerRound {
					one.prepare(c)
					wait, err := one.call(b, d.service)
					if err != nil {
						return err
					}
					k := kind{setting != "", one.refused}
					took[k] = append(took[k], wait)
				}
			}
		}
		report := func(name string, refused bool) {
			on, off := took[kind{true, refused}], took[kind{false, refused}]
			benchkit.Report(name, benchkit.Ratio(on.Median(), off.Median()), "x", benchkit.AtMost(1.5),
				"%s against %s; the longest took %s against %s", on.Median(), off.Median(), on.Longest(), off.Longest())
		}
		if report("median of accepted calls", false); c.full {
			report("median of refusals", true)
		}
		fmt.Printf("  The zone was %s, with %d GiB of spare.\n", shown.State, shown.Spare.MemoryMB>>10)
		return nil
	})
}
