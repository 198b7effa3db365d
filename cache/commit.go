package cache

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// mostAttempts bounds the conflicts of one decision. Each means that another replica has got ahead.
const mostAttempts = 200

// A change yields this often, and pauses this long each time, to a replica that keeps losing. That
// is about as long as the other needs to decide a group again.
const (
	mostYields = 8
	yieldPause = 5 * time.Millisecond
)

// storeError is a failure of Redis, as opposed to a decision's own error.
type storeError struct{ cause error }

func (e *storeError) Error() string   { return ErrUnavailable.Error() + ": " + e.cause.Error() }
func (e *storeError) Unwrap() []error { return []error{ErrUnavailable, e.cause} }

// Error describes a verdict after which the mirror cannot follow the log.
func (v verdict) Error() string {
	switch v {
	case empty:
		return "Redis has been emptied"
	case diverged:
		return "Redis has lost writes, or has been restored"
	case lagging:
		return "this replica is too far behind the log"
	}
	return "unexpected reply " + string(v)
}

func (v verdict) failure() error {
	if v == otherFormat {
		return &storeError{fmt.Errorf("%w: this release knows formats up to %d; run the release that wrote it", ErrFormat, newestFormat)}
	}
	return &storeError{v}
}

// noteFailure takes the store offline if an error is a failure of Redis, and reports whether it is.
func (s *Store) noteFailure(err error) bool {
	failure, ok := errors.AsType[*storeError](err)
	if ok {
		s.goOffline(failure.cause)
	}
	return ok
}

// commit stores what propose decides on a mirror. If that is the store's own, the caller has the turn.
//
// The first attempt bets that the mirror is current, which saves a round trip: the
// script refuses if there is anything at all that the decision has not seen.
func (s *Store) commit(ctx context.Context, m *mirror, flags string, propose func() (reservations.Change, error)) (reservations.Change, error) {
	for attempt := range mostAttempts {
		change, refusal := propose()
		if len(change.Writes) == 0 {
			if attempt > 0 || errors.Is(refusal, errNotBrief) {
				return change, refusal
			}
			if missed, err := s.catchUp(ctx, m); err != nil {
				return reservations.Change{}, err
			} else if missed == 0 {
				return change, refusal
			}
			continue
		}

		c, err := encodeChange(&change)
		if err != nil {
			return reservations.Change{}, err
		}
		if c.flags += flags; attempt == 0 {
			c.flags += freshFlag
		} else {
			c.flags += insistFlag
		}
		if done, err := s.send(ctx, m, &change, c); err != nil {
			return reservations.Change{}, err
		} else if done {
			return change, nil
		}
		s.conflicts.Add(1)
		if ctx.Err() != nil {
			break
		}
	}
	return reservations.Change{}, fmt.Errorf("%w: other replicas kept changing what the decision rests on", ErrUnavailable)
}

// send runs a change's script, and reports whether it has been applied.
func (s *Store) send(ctx context.Context, m *mirror, change *reservations.Change, c call) (bool, error) {
	c.operation, c.lease = s.newOperation(), leaseOf(ctx)
	for flags, yields := c.flags, 0; ; {
		if c.flags = flags; yields < mostYields {
			c.flags += politeFlag
		}
		v, missed, err := s.run(ctx, scriptFor(change.Step), m.cursor, c)
		if redis.IsOOMError(err) {
			// Nothing was written, and holds still get through, so this is no outage.
			return false, fmt.Errorf("%w: Redis has reached its maxmemory", ErrUnavailable)
		} else if err != nil {
			return false, &storeError{err}
		}
		if v == applied {
			missed = append(missed, entry{c.operation, c.touches, change.Writes})
		}
		s.follow(m, missed)
		switch {
		case v == applied || v == resent:
			return true, nil
		case v == fenced:
			return false, ErrFenced
		case v == noRoom && len(missed) == 0:
			return false, s.mendSums(ctx, m, change.Rooms)
		case v == conflict || v == noRoom:
			return false, nil
		case v == yield:
			yields++
			time.Sleep(yieldPause) // It waits for another process, so a stepped clock would not do.
		case v == behind:
			// The script has not seen the whole log, where this operation may be if it was resent.
			// As there is more to see, asking on as fresh finds it or ends in a conflict.
			flags = freshFlag
		default:
			return false, v.failure()
		}
	}
}

// catchUp follows the log to its end, and returns how many entries that took.
func (s *Store) catchUp(ctx context.Context, m *mirror) (int, error) {
	for total := 0; ; {
		v, missed, err := s.run(ctx, syncScript, m.cursor, call{})
		if err != nil {
			return total, &storeError{err}
		}
		s.follow(m, missed)
		if total += len(missed); v == current {
			return total, nil
		} else if v != behind {
			return total, v.failure()
		}
	}
}

// lock locks a mirror if it is the store's own. One that is being loaded has a single user.
func (s *Store) lock(m *mirror) (unlock func()) {
	if m != &s.mirror {
		return func() {}
	}
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Store) follow(m *mirror, entries []entry) {
	defer s.lock(m)()
	for _, e := range entries {
		m.ledger.Apply(e.writes)
		if m == &s.mirror {
			s.publish(e)
		}
		m.cursor.revision, m.cursor.operation = m.cursor.revision+1, e.operation
		for _, w := range e.writes {
			if isDurable(w.Record) {
				m.durable++
			}
		}
	}
}

// isDurable reports whether a record is of a kind that the data directory keeps a copy of.
func isDurable(r reservations.Record) bool {
	switch r.(type) {
	case *reservations.Commitment, *reservations.Shape, *reservations.SharedUse, *reservations.Labels,
		*reservations.Booking, *reservations.Member, *reservations.EndingPause,
		*reservations.Failover, *reservations.Quota, *reservations.Note, *reservations.Format1:
		return true
	}
	return false
}

// decide unlocks also after a panic, which net/http survives and a locked store would not.
func (s *Store) decide(m *mirror, decide func(*reservations.Tx) error) (reservations.Change, error) {
	defer s.lock(m)()
	return m.ledger.Decide(s.clock.Now(), decide)
}
