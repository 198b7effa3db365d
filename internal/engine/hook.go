package engine

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// mostRefreshed bounds the hosts that one call reads afresh.
const mostRefreshed = 16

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

// refresh reads Nova's latest changes, and then the offered hosts that may have more room
// than the ledger shows. What fails or takes too long is left out: the call must be answered.
func (e *Engine) refresh(ctx context.Context, req *reservations.Request) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-e.opts.RefreshTimeout))
		defer cancel()
	}
	bounded := func(read func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, e.opts.RefreshTimeout)
		defer cancel()
		return read(ctx)
	}
	serversErr := bounded(e.readLatestChanges)
	var hosts []string
	read := e.readHostsInTurn
	e.store.View(func(l *reservations.Ledger) {
		hosts = l.CouldBeStale(req, mostRefreshed, serversErr != nil)
		if l.HasCommitted(req) {
			read = e.ReadHosts
		}
	})
	hostsErr := bounded(func(ctx context.Context) error { return read(ctx, hosts) })
	if err := errors.Join(serversErr, hostsErr); err != nil {
		e.log.Warn("could not refresh the ledger before answering", "request_id", req.RequestID, "error", err)
	}
}

// sharedReads lets calls without a commitment take turns, and share any read that began after they
// came. However many of them a full cloud refuses, they leave Placement to those with a promise.
type sharedReads struct {
	turn  chan struct{}
	begun atomic.Uint64
	last  map[string]uint64 // By host.
}

func (e *Engine) readHostsInTurn(ctx context.Context, hosts []string) error {
	if len(hosts) == 0 {
		return nil
	}
	s := &e.sharedReads
	came := s.begun.Load()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	hosts = slices.DeleteFunc(hosts, func(id string) bool { return s.last[id] > came })
	read := s.begun.Add(1)
	if err := e.ReadHosts(ctx, hosts); err != nil {
		return err
	}
	maps.DeleteFunc(s.last, func(_ string, n uint64) bool { return n+100 < read })
	for _, id := range hosts {
		s.last[id] = read
	}
	return nil
}
