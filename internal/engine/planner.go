package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/slotkeeper/slotkeeper/cache"
	"github.com/slotkeeper/slotkeeper/internal/engine/jobs"
	"github.com/slotkeeper/slotkeeper/reservations"
)

const (
	// A pool that stays short is tried again when something has happened that could help it, but no
	// sooner than after 1, 2, 4 and then every 8 s. Room that is freed does not wait for that: it is
	// offered to the pool in the change that frees it.
	longestRetry = 8 * time.Second
	// retryBudget bounds those tries in one pass, since each searches a whole zone.
	retryBudget = 100 * time.Millisecond
	// agedAtOnce bounds the pools in which one change starts and ends commitments.
	agedAtOnce = 32
	// PlannedAtOnce bounds the pools that one step of an import places.
	PlannedAtOnce = 64
)

// planner paces the tries at pools that there was no room for.
type planner struct {
	retries map[reservations.PoolKey]*retry
}

type retry struct {
	at      time.Time
	backoff backoff.ExponentialBackOff
	// prospects are the pool's as of the last try.
	prospects uint64
}

// plan starts and ends commitments, and keeps every pool's slots in the proper cut.
func (e *Engine) plan(ctx context.Context, targets *jobs.Targets) error {
	// Without Redis slots still leave failed hosts, but commitments stay as they are.
	online := e.store.Sync(ctx) == nil
	if e.stage() == reservations.Reading {
		if len(e.unread()) > 0 {
			return jobs.ErrSkipped
		}
		if err := e.restore(ctx); err != nil {
			return err
		}
		if err := e.advanceStage(ctx, reservations.Planning); err != nil {
			return err
		}
	}

	if online {
		_ = targets.Step("calendar", func() error { return e.advance(ctx) })
	}
	var retrying time.Duration
	for _, task := range e.poolsToPlan() {
		if task.retry && retrying >= retryBudget {
			continue
		}
		began := e.clock.Now()
		if err := e.planPool(ctx, targets, task.key); err != nil {
			return err
		}
		if task.retry {
			retrying += e.clock.Since(began)
		}
	}
	targets.ForgetIdle(time.Hour)

	if e.stage() == reservations.Planning {
		if err := e.advanceStage(ctx, reservations.Ready); err != nil {
			return err
		}
		_ = e.jobs.Trigger("hosts") // Nova has gone on without us meanwhile.
		e.log.Info("ready: the cloud has been read and all slots are placed")
	}
	return nil
}

func (e *Engine) advanceStage(ctx context.Context, stage reservations.Stage) error {
	_, err := e.Update(ctx, func(tx *reservations.Tx) error {
		tx.SetStage(max(stage, tx.Stage()))
		return nil
	})
	return err
}

// advance starts and ends commitments by the clock, in steps between which the hook has its turn.
func (e *Engine) advance(ctx context.Context) error {
	for {
		var aging bool
		if e.store.View(func(l *reservations.Ledger) { aging = l.Aging(e.clock.Now()) }); !aging {
			return nil
		}
		change, err := e.Update(ctx, func(tx *reservations.Tx) error { tx.AdvanceSome(agedAtOnce); return nil })
		if err != nil || len(change.Writes) == 0 {
			return err
		}
	}
}

// PlanInSteps places pools now, in steps between which the hook has its turn. What a failure leaves
// undone, the planner's loop does.
func (e *Engine) PlanInSteps(ctx context.Context, pools []reservations.PoolKey) {
	for step := range slices.Chunk(pools, PlannedAtOnce) {
		_, err := e.Update(ctx, func(tx *reservations.Tx) error {
			for _, key := range step {
				tx.Plan(key)
			}
			return nil
		})
		if err != nil {
			e.log.Warn("leaving pools to the planner's loop", "error", err)
			return
		}
	}
}

// planPool records a failure with the pool, and returns only those that end the whole pass.
func (e *Engine) planPool(ctx context.Context, targets *jobs.Targets, key reservations.PoolKey) error {
	err := targets.Step(key.Path(), func() error {
		var prospects uint64
		e.store.View(func(l *reservations.Ledger) { prospects = l.Prospects(key) })
		err := e.observeAtLength(ctx, func(tx *reservations.Tx) { tx.Plan(key) })
		if r := e.planner.retries[key]; r != nil && err == nil {
			r.at, r.prospects = e.clock.Now().Add(r.backoff.NextBackOff()), prospects
		}
		return err
	})
	if errors.Is(err, cache.ErrFenced) || err != nil && e.store.Health().Err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	return nil
}

// planTask is a pool to plan. A retry may be put off, unlike work that is sure or a first try.
type planTask struct {
	key   reservations.PoolKey
	retry bool
}

// poolsToPlan keeps the ledger's order, in which pools that were once placed in full come first.
func (e *Engine) poolsToPlan() (tasks []planTask) {
	now, before := e.clock.Now(), e.planner.retries
	e.planner.retries = make(map[reservations.PoolKey]*retry, len(before))
	e.store.View(func(l *reservations.Ledger) {
		outdated, incomplete := l.PoolsToPlan()
		for _, key := range outdated {
			tasks = append(tasks, planTask{key: key})
		}
		for _, key := range incomplete {
			r := before[key]
			switch {
			case r == nil || r.at.IsZero():
				r, tasks = &retry{backoff: jobs.Backoff(longestRetry)}, append(tasks, planTask{key: key})
			case !r.at.After(now) && r.prospects != l.Prospects(key):
				tasks = append(tasks, planTask{key: key, retry: true})
			}
			e.planner.retries[key] = r
		}
	})
	return tasks
}
