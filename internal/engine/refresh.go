package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// mostRefreshed bounds the hosts that one call reads afresh.
const mostRefreshed = 16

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
