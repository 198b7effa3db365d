package cache

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// outage is a time offline, with what the mirror alone has been told since it began.
type outage struct {
	cause error
	since time.Time
	// By record key: the first write's undoing, and the last write.
	undo, redo map[string]reservations.Write
}

func newOutage(cause error, now time.Time) *outage {
	return &outage{cause, now, map[string]reservations.Write{}, map[string]reservations.Write{}}
}

func (o *outage) apply(l *reservations.Ledger, writes []reservations.Write) {
	for i, undo := range slices.Backward(l.Apply(writes)) {
		w := writes[len(writes)-1-i]
		key := w.Record.Key()
		if _, seen := o.undo[key]; !seen {
			o.undo[key] = undo
		}
		if o.redo[key] = w; w.Remove && o.undo[key].Remove {
			delete(o.undo, key) // It came and went.
			delete(o.redo, key)
		}
	}
}

func values(writes map[string]reservations.Write) []reservations.Write {
	list := make([]reservations.Write, 0, len(writes))
	for _, w := range writes {
		list = append(list, w)
	}
	return list
}

func (s *Store) goOffline(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outage == nil {
		s.outage = newOutage(cause, s.clock.Now())
		s.log.Error("the store is offline; scheduling goes on from this replica's last state", "cause", cause)
	}
}

// Recover loads the store, or brings it back online, and otherwise does as Sync does.
// It restores an emptied Redis from the mirror, and hands one that has lost writes what
// the mirror knows. It returns the hosts that should now be read again.
func (s *Store) Recover(ctx context.Context) (reread []string, err error) {
	if s.Sync(ctx) == nil {
		return nil, nil
	}
	s.recovering.Lock()
	defer s.recovering.Unlock()
	cause := s.Health().Err
	if cause == nil {
		return nil, ctx.Err()
	}
	if reread, err = s.recover(ctx); err != nil {
		var failure *storeError
		if errors.As(err, &failure) {
			err = failure.cause
		}
		s.mu.Lock()
		s.outage.cause = err
		s.mu.Unlock()
		return nil, &storeError{err}
	}
	if !errors.Is(cause, errNotLoaded) {
		s.log.Info("the store is online")
	}
	return reread, nil
}

// recover does the slow part without the turn, so that scheduling goes on meanwhile.
func (s *Store) recover(ctx context.Context) ([]string, error) {
	s.mu.Lock()
	at, stage := s.cursor, s.ledger.Stage()
	s.mu.Unlock()
	v, _, err := s.run(ctx, syncScript, at, call{})
	if err != nil {
		return nil, err
	}

	var loaded *mirror
	switch v {
	case current, behind:
	case empty:
		err = s.install(ctx, "")
	case diverged, lagging:
		if loaded, err = s.load(ctx); err == nil && v == diverged && loaded.ledger.Stage() < stage {
			// A replica that knew nothing has begun to fill the emptied store.
			loaded, err = nil, s.install(ctx, loaded.cursor.epoch)
		}
	default:
		err = v.failure()
	}
	if err != nil {
		return nil, err
	}
	return s.rejoin(ctx, loaded, v == diverged)
}

// rejoin goes online, on a mirror just loaded or else on the present one, and commits what
// was learned offline. If Redis has lost writes, that is everything the old mirror has.
func (s *Store) rejoin(ctx context.Context, loaded *mirror, lostWrites bool) (reread []string, err error) {
	if err := s.takeTurn(ctx, false); err != nil {
		return nil, err
	}
	defer s.endTurn()

	s.mu.Lock()
	var known, ended []reservations.Record
	redo := values(s.outage.redo)
	for _, w := range redo {
		if a, ok := w.Record.(*reservations.Allocation); ok {
			reread = append(reread, a.Host)
		}
		if !w.Remove {
			known = append(known, w.Record)
		} else {
			ended = append(ended, s.outage.undo[w.Record.Key()].Record)
		}
	}
	m := loaded
	if loaded == nil {
		m = &s.mirror
		s.ledger.Apply(values(s.outage.undo))
	} else if lostWrites && s.ledger.Stage() > reservations.Reading {
		known = slices.Collect(s.ledger.Records())
		reread = append(reread, hostsThatDiffer(s.ledger, loaded.ledger)...)
	}
	s.mu.Unlock()

	_, err = s.commit(WithLease(ctx, ""), m, true, func(tx *reservations.Tx) error {
		tx.Replay(ended, known)
		return nil
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil && loaded == nil:
		s.outage = newOutage(s.outage.cause, s.outage.since)
		s.outage.apply(s.ledger, redo)
		return nil, err
	case err != nil:
		return nil, err
	case loaded != nil:
		loaded.ledger.Succeed(s.ledger)
		s.mirror = mirror{loaded.ledger, loaded.cursor, s.durable + 1}
	}
	s.outage = nil
	slices.Sort(reread)
	return slices.Compact(reread), nil
}

func hostsThatDiffer(a, b *reservations.Ledger) (hosts []string) {
	same := func(x, y *reservations.Allocation) bool { return x.Consumer == y.Consumer && x.Size == y.Size }
	for _, h := range b.Hosts() {
		if !slices.EqualFunc(a.AllocationsOn(h.ID), b.AllocationsOn(h.ID), same) {
			hosts = append(hosts, h.ID)
		}
	}
	return hosts
}
