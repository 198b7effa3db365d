package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slotkeeper/slotkeeper/internal/testkit/testenv"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func main() {
	operations := flag.Int("operations", 1_000_000, "operations in all")
	perRun := flag.Int("per-run", 20_000, "operations per seed")
	seed := flag.Uint64("seed", 1, "the first seed")
	profile := flag.String("profile", "", fmt.Sprint("only one of the profiles ", Profiles))
	parallel := flag.Int("parallel", 2, "runs at once")
	trace := flag.Bool("trace", false, "print every step, to follow one seed")
	failover := flag.String("failover", "", "protect committed or all servers, and kill hosts in every profile")
	comparing := flag.Bool("compare-failover", false, "run faults and wide-faults without failover and with it, and print the entitled boots refused")
	flag.Parse()
	debug.SetGCPercent(800) // The heap is small and short-lived.

	profiles := Profiles
	if *comparing {
		profiles = []Profile{Faults, WideFaults}
	}
	if *profile != "" {
		profiles = []Profile{Profile(*profile)}
	}
	knownFailover := *failover == "" || !*comparing && slices.Contains([]string{"committed", "all"}, *failover)
	if !slices.Contains(Profiles, profiles[0]) || *operations < 1 || *perRun < 1 || *parallel < 1 || !knownFailover {
		flag.Usage()
		os.Exit(2)
	}
	var runs []Config
	for i := 0; i*(*perRun) < *operations; i++ {
		runs = append(runs, Config{
			Profile: profiles[i%len(profiles)], Seed: *seed + uint64(i/len(profiles)), Operations: min(*perRun, *operations-i*(*perRun)),
			Failover: reservations.Protection(*failover),
		})
	}
	if *trace {
		runs[0].Trace = os.Stdout
	}
	totals := runOrExit(runs, *parallel)
	if !*comparing {
		report(os.Stdout, totals)
		return
	}
	for i := range runs {
		runs[i].Failover = reservations.ProtectCommitted
	}
	compare(os.Stdout, totals, runOrExit(runs, *parallel))
}

func runOrExit(runs []Config, parallel int) map[Profile]Result {
	totals, err := runAll(runs, parallel)
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
	return totals
}

func runAll(runs []Config, parallel int) (map[Profile]Result, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	var mu sync.Mutex
	totals, began := map[Profile]Result{}, time.Now()
	for _, config := range runs {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			result, err := run(ctx, config)
			if err != nil {
				return fmt.Errorf("-profile %s -seed %d -failover=%s: %w", config.Profile, config.Seed, config.Failover, err)
			}
			mu.Lock()
			defer mu.Unlock()
			total := totals[config.Profile]
			total.Add(result)
			totals[config.Profile] = total
			fmt.Fprintf(os.Stderr, "%6s  %s, seed %d: no rule broken; %d of %d entitled boots refused\n",
				time.Since(began).Round(time.Second), config.Profile, config.Seed, result.Entitled.Refused, result.Entitled.All)
			return nil
		})
	}
	err := group.Wait()
	return totals, err
}

func run(ctx context.Context, config Config) (Result, error) {
	dir, err := os.MkdirTemp("", "slotkeeper-soak-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	server, err := testenv.LaunchRedis(testenv.RedisOptions{Dir: dir, Args: []string{"--save", ""}})
	if err != nil {
		return Result{}, err
	}
	defer server.Stop()
	config.RedisURL = server.URL()
	return Run(ctx, config)
}
