package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// Call describes a scheduling call that has been answered.
type Call struct {
	Request  *reservations.Request
	Decision *reservations.Decision
	// Offline is set if it was answered without Redis, and Refreshed if OpenStack was read first.
	Offline, Refreshed bool
	// Guard is set if the call was denied some free room, to protect the slots.
	Guard Guard
}

// Hook answers the body of a call from Nova. Its error is a *novaclient.RequestError, or
// ErrNotReady: Nova ignores us on any error, so a valid call gets none while we know anything.
func (e *Engine) Hook(ctx context.Context, body []byte) ([]string, error) {
	req, err := novaclient.ParseRequest(body)
	if err != nil {
		return nil, err
	}
	began := e.clock.Now()
	defer func() {
		// Once our own deadline has ended the context, it no longer tells that Nova has hung up.
		if e.clock.Since(began) >= longestPause {
			e.Doubt("Nova did not wait for an answer")
		}
	}()
	// Nova waits 10 s. With the defaults, reads end after 5 s and waiting for the store after 7 s.
	ctx, cancel := context.WithTimeout(ctx, e.opts.RefreshTimeout*7/2)
	defer cancel()
	if e.opts.Upstream != nil {
		if req.Hosts, err = e.opts.Upstream.narrow(ctx, body, req.Hosts); err != nil {
			e.log.Warn("the upstream scheduler failed; deciding within Nova's list", "request_id", req.RequestID, "error", err)
		}
	}
	d, err := e.Schedule(ctx, &req)
	return d.Hosts, err
}

// Schedule decides a call and takes its holds.
func (e *Engine) Schedule(ctx context.Context, req *reservations.Request) (reservations.Decision, error) {
	e.scheduler.note(req)
	e.lastCall.Store(e.clock.Now().UnixMilli())
	e.lookBeforeGiving(ctx, req)
	d, guard, err := e.decide(ctx, req, false)
	refreshed := err == nil && d.Unsure
	if refreshed {
		e.refresh(ctx, req)
		d, guard, err = e.decide(ctx, req, true)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		e.Doubt("Nova did not wait for an answer")
	}
	if err != nil {
		return d, err
	}

	_, online := e.store.Standing()
	offline := !online
	e.history.Decided(req, &d, offline, string(guard))
	if e.opts.OnCall != nil {
		e.opts.OnCall(Call{Request: req, Decision: &d, Offline: offline, Refreshed: refreshed, Guard: guard})
	}
	level := slog.LevelDebug
	if d.Outcome == reservations.Refused || d.Overruled || offline || guard != "" {
		level = slog.LevelInfo
	}
	if e.log.Enabled(ctx, level) {
		e.log.Log(ctx, level, "answered Nova", "request_id", req.RequestID, "instance", req.Instance, "project", req.Project,
			"flavor", req.Flavor.Name, "outcome", d.Outcome, "refusal", d.Refusal, "offered", len(req.Hosts),
			"answered", len(d.Hosts), "shadow", d.Shadowed, "offline", offline, "guard", guard)
	}
	return d, nil
}

// decide makes one attempt at a call. Unless it is the last, its decision may be Unsure.
func (e *Engine) decide(ctx context.Context, req *reservations.Request, last bool) (d reservations.Decision, guard Guard, err error) {
	if err = e.identity.err(); err != nil {
		err = fmt.Errorf("%w: %w", ErrNotReady, err)
	} else {
		_, err = e.announce(e.store.UpdateTogether(ctx, func(tx *reservations.Tx) error {
			if tx.Stage() < reservations.Ready {
				return ErrNotReady
			}
			opts := reservations.ScheduleOptions{Shadow: e.opts.Shadow}
			guard, opts.Guard = e.guard()
			opts.Fresh = last || guard != GuardStale && !e.worthRefreshing(tx.Ledger, req)
			if d = tx.Schedule(req, opts); !d.Guarded {
				guard = ""
			}
			return nil
		}))
	}
	if err != nil && !errors.Is(err, ErrNotReady) {
		e.log.Warn("could not store a hold in time; answering so as to protect the slots", "request_id", req.RequestID, "error", err)
		guard = GuardUnstored
		d, err = e.decideUnstored(req)
	}
	if errors.Is(err, ErrNotReady) && e.opts.Shadow {
		return reservations.Pass(req), "", nil // The off switch must work in any state.
	}
	return d, guard, err
}
