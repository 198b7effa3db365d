package engine

import (
	"context"
	"errors"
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
}

// Hook answers the body of a call from Nova. Its error is a *novaclient.RequestError, or
// ErrNotReady: Nova ignores us on any error, so a valid call gets none while we know anything.
func (e *Engine) Hook(ctx context.Context, body []byte) ([]string, error) {
	req, err := novaclient.ParseRequest(body)
	if err != nil {
		return nil, err
	}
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
	e.lastCall.Store(e.clock.Now().UnixMilli())
	d, err := e.decide(ctx, req, false)
	refreshed := err == nil && d.Unsure
	if refreshed {
		e.refresh(ctx, req)
		d, err = e.decide(ctx, req, true)
	}
	if err != nil {
		return d, err
	}

	offline := e.store.Health().Err != nil
	e.history.Decided(req, &d, offline)
	if e.opts.OnCall != nil {
		e.opts.OnCall(Call{Request: req, Decision: &d, Offline: offline, Refreshed: refreshed})
	}
	level := slog.LevelDebug
	if d.Outcome == reservations.Refused || d.Overruled || offline {
		level = slog.LevelInfo
	}
	if e.log.Enabled(ctx, level) {
		e.log.Log(ctx, level, "answered Nova", "request_id", req.RequestID, "instance", req.Instance, "project", req.Project,
			"flavor", req.Flavor.Name, "outcome", d.Outcome, "refusal", d.Refusal, "offered", len(req.Hosts),
			"answered", len(d.Hosts), "shadow", d.Shadowed, "offline", offline)
	}
	return d, nil
}

func (e *Engine) decide(ctx context.Context, req *reservations.Request, fresh bool) (d reservations.Decision, err error) {
	schedule := func(tx *reservations.Tx) error {
		if tx.Stage() < reservations.Ready {
			return ErrNotReady
		}
		d = tx.Schedule(req, reservations.ScheduleOptions{Fresh: fresh, Shadow: e.opts.Shadow})
		return nil
	}
	_, err = e.announce(e.store.UpdateAnyway(ctx, schedule))
	switch {
	case errors.Is(err, ErrNotReady) && e.opts.Shadow:
		return reservations.Pass(req), nil // The off switch must work in any state.
	case err != nil && !errors.Is(err, ErrNotReady):
		// An answer without holds still protects the slots, which an error would not.
		e.log.Warn("answering without holds", "request_id", req.RequestID, "error", err)
		_, err = e.store.Try(schedule)
	}
	return d, err
}
