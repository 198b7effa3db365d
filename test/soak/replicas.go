package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/slotkeeper/slotkeeper/cache"
	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// replica is an engine whose connection to Redis the simulation can disturb.
type replica struct {
	sim    *sim
	engine *engine.Engine
	redis  redis.UniversalClient
	// cut is set while Redis is out of its reach.
	cut bool
}

var errCut = errors.New("simulated loss of the connection")

// connect returns a client that is closed when the run ends.
func (s *sim) connect() redis.UniversalClient {
	client, err := cache.Connect(s.RedisURL, nil)
	if s.must(err); err != nil {
		return nil
	}
	s.clients = append(s.clients, client)
	return client
}

func (s *sim) close() {
	for _, client := range s.clients {
		_ = client.Close() // That of a crashed replica is closed already.
	}
}

func (s *sim) newReplica() *replica {
	r := &replica{sim: s, redis: s.connect()}
	if r.redis == nil {
		return nil
	}
	r.redis.AddHook(r)
	s.replicasStarted++
	var err error
	r.engine, err = enginetest.NewStepped(fmt.Sprint("replica-", s.replicasStarted), r.redis, s.cloud, s.clock, s.allowBookings)
	s.must(err)
	return r
}

func (s *sim) startOnlooker() {
	s.onlooker = cache.New(s.connect(), cache.Options{
		Policy: enginetest.SteppedPolicy(), Timeout: time.Minute, Clock: s.clock, Logger: slog.New(slog.DiscardHandler),
	})
	_, err := s.onlooker.Recover(s.ctx)
	s.must(err)
}

// crash replaces a replica with a new one that knows nothing, and leaves its lease to run out.
func (s *sim) crash() {
	i := s.rng.IntN(len(s.replicas))
	if s.outage != NoCause {
		return // It could not become ready, and so would get no calls.
	}
	if r := s.newReplica(); r != nil {
		_ = s.replicas[i].redis.Close()
		s.replicas[i] = r
		nested := s.nested
		s.nested = true // It takes no calls until it has loaded the store.
		s.on(r, func() { r.engine.Tick(s.ctx) })
		s.nested = nested
	}
}

// pickReplica never returns the replica that is in the middle of a call.
func (s *sim) pickReplica() *replica {
	r := pick(s, s.replicas[:])
	for r == s.current {
		r = pick(s, s.replicas[:])
	}
	return r
}

func (s *sim) on(r *replica, call func()) {
	outer := s.current
	s.current = r
	call()
	s.current = outer
}

// interleave lets the world move on while a replica waits for Redis or OpenStack.
func (s *sim) interleave(mostSteps int) {
	if s.nested || s.resting {
		return
	}
	s.nested = true
	for range 1 + s.rng.IntN(mostSteps) {
		s.step()
	}
	s.nested = false
}

// delayRead makes some answers old by the time they arrive, and so reorders reads.
func (s *sim) delayRead(service simcloud.Service, _ *http.Request) {
	if service != simcloud.Keystone && s.chance(0.05) {
		s.interleave(8)
	}
}

// ProcessHook implements redis.Hook: the other replica slips in before a script, a reply is
// lost and the script resent, or the connection is gone with the script perhaps applied.
func (r *replica) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	s := r.sim
	return func(ctx context.Context, cmd redis.Cmder) error {
		if r.cut {
			return errCut
		}
		if cmd.Name() != "evalsha" || s.resting {
			return next(ctx, cmd)
		}
		if s.chance(0.05) {
			s.interleave(4)
		}
		if s.chance(0.01) {
			_ = next(ctx, cmd)
		}
		err := next(ctx, cmd)
		if s.Profile.hasFaults() && s.outage == NoCause && !s.nested && s.chance(0.0001) {
			s.cutRedis(r)
			return errCut
		}
		return err
	}
}

// DialHook implements redis.Hook.
func (r *replica) DialHook(next redis.DialHook) redis.DialHook { return next }

// ProcessPipelineHook implements redis.Hook.
func (r *replica) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// view reads the mirror that is furthest along, which costs no call to Redis.
func (s *sim) view(read func(*reservations.Ledger)) {
	a, b := s.replicas[0].engine.Store(), s.replicas[1].engine.Store()
	if b.Health().Revision > a.Health().Revision {
		a = b
	}
	a.View(read)
}
