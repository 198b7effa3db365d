// Command soak is a seeded simulation of a nearly full cloud, on a virtual clock.
//
// Two real replicas run the real scripts and clients against the simulated cloud, whose
// operations advance a stage at a time and in random order. After every step the rules
// are checked against the cloud's own books.
package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/redis/go-redis/v9"

	"github.com/slotkeeper/slotkeeper/cache"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// Config describes one run.
type Config struct {
	Profile Profile
	Seed    uint64
	// Operations counts requests to Nova, commitment changes and faults, not their steps.
	Operations int
	RedisURL   string
	// Failover, if set, is what every zone protects.
	Failover reservations.Protection
	// Trace, if set, gets a line for each stage of each operation.
	Trace io.Writer
}

// Violation is a broken rule.
type Violation struct {
	Rule, Detail string
	Operation    int
}

func (v *Violation) Error() string {
	return fmt.Sprintf("operation %d: %s: %s", v.Operation, v.Rule, v.Detail)
}

const (
	// opsPerCheckpoint is how often the cloud comes to rest, so that the ledger can be compared exactly.
	opsPerCheckpoint = 1000
	// mostInFlight bounds the operations under way, and stepTime is the mean time between their stages.
	mostInFlight = 8
	stepTime     = 30 * time.Millisecond
)

type sim struct {
	Config
	world
	ctx   context.Context
	rng   *rand.Rand
	clock *clockwork.FakeClock
	cloud *simcloud.Cloud

	replicas [2]*replica
	// onlooker only reads Redis, over a connection that nothing disturbs.
	onlooker *cache.Store
	clients  []redis.UniversalClient
	// current is the replica that is being called, and nested is set while the world moves on inside that call.
	current *replica
	nested  bool
	resting bool

	flights []*flight
	// stepping is the operation whose stage is being run.
	stepping *flight
	servers  []string
	timers   []timer
	// outsiders has the servers that a guest has booted beyond a shared commitment. They never enter its pool.
	outsiders map[string]bool
	// firstCommitted is the sum of the commitments at the start.
	firstCommitted                         int64
	hostFaults, deletions, replicasStarted int

	calendar

	kills   []*kill
	excuses []*excuse
	// outage is the cause of the one under way, if any.
	outage Cause

	result Result
	err    error
}

type timer struct {
	at  time.Time
	run func()
}

// Run simulates until it has done its operations or a rule is broken.
func Run(ctx context.Context, config Config) (Result, error) {
	s := &sim{
		Config: config, ctx: ctx, rng: rand.New(rand.NewPCG(config.Seed, 1)), world: newWorld(config.Profile),
		clock: clockwork.NewFakeClockAt(time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC)), outsiders: map[string]bool{},
	}
	defer s.close()
	s.build()
	for s.err == nil && s.result.Operations < config.Operations {
		until := min(s.result.Operations+opsPerCheckpoint, config.Operations)
		for s.err == nil && s.result.Operations < until {
			s.step()
			s.pass(time.Duration(s.rng.Int64N(int64(2 * stepTime))))
			s.must(ctx.Err())
		}
		s.checkpoint()
	}
	return s.result, s.err
}

// step starts an operation or advances one, and checks the rules.
func (s *sim) step() {
	s.judgeEndings() // A replica's job may be under way, and has written to Nova on the state before this step.
	if s.rng.IntN(mostInFlight) >= len(s.flights) && !s.resting && !s.nested {
		s.start()
	} else if len(s.flights) > 0 {
		s.advance(s.flights[s.rng.IntN(len(s.flights))])
	}
	s.checkSlotsAreReal()
	s.watchKills()
}

// pass lets time go by, and runs what falls due.
func (s *sim) pass(d time.Duration) {
	s.clock.Advance(d)
	s.expireExcuses()
	timers := s.timers
	s.timers = nil
	for _, t := range timers {
		if t.at.After(s.clock.Now()) {
			s.timers = append(s.timers, t)
		} else {
			t.run()
		}
	}
	for _, r := range s.replicas {
		s.on(r, func() { r.engine.Tick(s.ctx) })
		s.watchKills()
	}
	s.judgeEndings()
	s.watchBookings()
}

func (s *sim) after(least, most time.Duration, run func()) {
	s.timers = append(s.timers, timer{s.clock.Now().Add(least + time.Duration(s.rng.Int64N(int64(most-least)))), run})
}

func (s *sim) chance(p float64) bool { return s.rng.Float64() < p }

func pick[T any](s *sim, from []T) T { return from[s.rng.IntN(len(from))] }

func (s *sim) must(err error) {
	if s.err == nil && err != nil {
		s.err = fmt.Errorf("operation %d: %w", s.result.Operations, err)
	}
}

func (s *sim) violate(rule, format string, args ...any) {
	if s.err == nil {
		s.err = &Violation{rule, fmt.Sprintf(format, args...), s.result.Operations}
	}
}
