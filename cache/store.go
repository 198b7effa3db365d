// Package cache keeps the ledger in Redis, and a mirror of it in the process.
//
// Go decides from the mirror, which may be stale, so each change is one Lua script that
// checks again before it writes. Scripts append to a log, from which every mirror follows.
// All of them are safe to repeat: after a time-out the caller cannot know whether Redis
// applied the first attempt.
//
// Scheduling calls go first. Those that queue are committed together, and work that would keep
// the mirror from them for long is done on a copy.
//
// When Redis fails the store goes offline. Decisions that cannot wait are then made on
// the mirror alone, and Recover hands them to Redis when it is back.
package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/redis/go-redis/v9"

	"github.com/slotkeeper/slotkeeper/reservations"
)

var (
	// ErrUnavailable means that the store is offline, or too busy to commit in time.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrFenced means that the lease in the context has passed to another replica.
	ErrFenced = errors.New("the lease has passed to another replica")
	// ErrFormat means that Redis holds a format that this release does not know.
	ErrFormat = errors.New("the store has another format")

	errNotLoaded = errors.New("it has not been loaded yet")
)

// Options configures a Store.
type Options struct {
	// Region separates ledgers that share a Redis. Empty means "default".
	Region string
	Policy reservations.Policy
	// Timeout bounds one call to Redis. Zero means one second.
	Timeout time.Duration
	// Clock and Logger default to the real clock and slog's default.
	Clock  clockwork.Clock
	Logger *slog.Logger
}

// Store is one replica's access to a ledger. It is safe for concurrent use.
type Store struct {
	redis   redis.UniversalClient
	keys    keys
	policy  reservations.Policy
	timeout time.Duration
	clock   clockwork.Clock
	log     *slog.Logger

	id         string
	operations atomic.Uint64
	conflicts  atomic.Uint64
	// crossings counts the times that the store has gone online or offline, so it is odd while online.
	crossings atomic.Uint64

	// turn is held from a decision until its commit, so that a replica never races itself.
	// Whoever changes the mirror has it.
	turn chan struct{}
	// background is taken before the turn by all but scheduling calls, which so wait for one other change at most.
	background chan struct{}
	queue      queue
	syncs      syncs
	copies     copies
	beside     chan struct{}
	journals   *memoryJournals // Nil unless the Redis is embedded.
	recovering sync.Mutex

	mu sync.Mutex // Guards the rest, and is never held across I/O.
	mirror
	outage *outage // Nil while online.
	feeds  map[*feed]struct{}
}

// mirror is a ledger and the place in the log that it has reached.
type mirror struct {
	ledger *reservations.Ledger
	cursor cursor
	// durable counts the writes for which isDurable holds.
	durable uint64
}

// New returns a store that is offline until Recover has loaded it.
func New(client redis.UniversalClient, opts Options) *Store {
	s := &Store{
		redis: client, keys: newKeys(cmp.Or(opts.Region, "default")), policy: opts.Policy,
		timeout: cmp.Or(opts.Timeout, time.Second), clock: opts.Clock, log: cmp.Or(opts.Logger, slog.Default()),
		id: rand.Text()[:12], turn: make(chan struct{}, 1), background: make(chan struct{}, 1),
		syncs: syncs{turn: make(chan struct{}, 1)}, beside: make(chan struct{}, mostBeside), feeds: map[*feed]struct{}{},
	}
	for _, c := range s.copies.all() {
		c.turn = make(chan struct{}, 1)
	}
	if isEmbedded(client) {
		s.journals = &memoryJournals{byName: map[string]*memoryJournal{}}
	}
	if s.clock == nil {
		s.clock = clockwork.NewRealClock()
	}
	s.ledger = reservations.NewLedger(opts.Policy)
	s.outage = newOutage(errNotLoaded, s.clock.Now())
	return s
}

func (s *Store) newOperation() string { return s.id + strconv.FormatUint(s.operations.Add(1), 36) }

// View reads the mirror as it is. It holds up every decision meanwhile, so read must be
// quick, and must keep nothing but records and copies. Read is for the rest.
func (s *Store) View(read func(*reservations.Ledger)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read(s.ledger)
}

// Health is the state of a store.
type Health struct {
	// Err is why the store is offline, and Since when it went; Err is nil while it is online.
	Err   error
	Since time.Time
	// Revision counts the changes of the present epoch that the mirror has.
	Revision int64
	// Durable rises whenever a commitment, a booking, a quota or another record for the data directory may have changed.
	Durable uint64
	// Conflicts counts the decisions that had to be made again.
	Conflicts uint64
}

// Health returns the state of the store, without asking Redis.
func (s *Store) Health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := Health{Revision: s.cursor.revision, Durable: s.durable, Conflicts: s.conflicts.Load()}
	if s.outage != nil {
		h.Err, h.Since = fmt.Errorf("%w: %w", ErrUnavailable, s.outage.cause), s.outage.since
	}
	return h
}

// Standing returns how often the store has gone online, the first load included, and whether it
// is now. Unlike Health it may be called within a decision.
func (s *Store) Standing() (rejoins uint64, online bool) {
	n := s.crossings.Load()
	return (n + 1) / 2, n%2 == 1
}

// Update makes a decision and commits it. The decision sees every change that any replica
// had acknowledged before the call, and is made again if a newer one undermines it, so
// decide must have no other effect that cannot be repeated. Its error is returned as it is.
func (s *Store) Update(ctx context.Context, decide func(*reservations.Tx) error) (reservations.Change, error) {
	return s.update(ctx, decide, false)
}

// UpdateAnyway is Update for decisions that cannot wait. While the store is offline it
// applies them to the mirror alone, and a Redis whose memory is full stores them all the same.
func (s *Store) UpdateAnyway(ctx context.Context, decide func(*reservations.Tx) error) (reservations.Change, error) {
	return s.update(ctx, decide, true)
}

// Try makes a decision on the mirror as it is, and throws it away.
func (s *Store) Try(decide func(*reservations.Tx) error) (reservations.Change, error) {
	return s.decide(&s.mirror, decide)
}

func (s *Store) update(ctx context.Context, decide func(*reservations.Tx) error, anyway bool) (reservations.Change, error) {
	if err := s.takeTurn(ctx); err != nil {
		return reservations.Change{}, err
	}
	defer s.endBackgroundTurn()

	var change reservations.Change
	err := s.Health().Err
	if err == nil {
		flags := ""
		if anyway {
			flags = urgentFlag
		}
		change, err = s.commit(ctx, &s.mirror, flags, func() (reservations.Change, error) { return s.Try(decide) })
		if !s.noteFailure(err) {
			return change, err
		}
	}
	if !anyway {
		return reservations.Change{}, err
	}
	if change, err = s.Try(decide); err == nil {
		err = s.applyOffline(change.Writes)
	}
	if err != nil {
		return reservations.Change{}, err
	}
	return change, nil
}

// takeTurn waits for the turn on behalf of anything but a scheduling call. However long that
// takes, it says nothing about Redis.
func (s *Store) takeTurn(ctx context.Context) error {
	if err := take(ctx, s.background); err != nil {
		return err
	}
	err := take(ctx, s.turn)
	if err != nil {
		<-s.background
	}
	return err
}

func (s *Store) endBackgroundTurn() {
	s.endTurn()
	<-s.background
}

func (s *Store) endTurn() { <-s.turn }

// take takes a place in a channel that bounds how many may do something. A place that is free is
// taken even if the context has ended.
func take(ctx context.Context, places chan<- struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	default:
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return notInTime(ctx.Err())
	}
}

func notInTime(cause error) error { return fmt.Errorf("%w: %w", ErrUnavailable, cause) }
