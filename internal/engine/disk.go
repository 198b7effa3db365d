package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slotkeeper/slotkeeper/cache"
	"github.com/slotkeeper/slotkeeper/internal/engine/datadir"
	"github.com/slotkeeper/slotkeeper/internal/engine/jobs"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// KeptNote is the one note that the data directory keeps too. It may be replaced, but not removed.
const KeptNote = "liquid-info"

const (
	// stampedHosts is how many hosts the directory names, so that some are still there at the next start.
	stampedHosts = 64
	// restoredAtOnce bounds the records that one change takes from the directory.
	restoredAtOnce = 500
)

// disk keeps the data directory and the ledger in step, in both directions.
type disk struct {
	dir *datadir.Dir // Nil if there is none.

	mu sync.Mutex
	// saved is a ledger of what is on disk.
	saved *reservations.Ledger
	// The store's Durable count at the last save, and at the last look for what it lacks.
	savedAt, offeredAt uint64
	offered            bool
	// stale is set if the directory had lain unused for long when it was opened.
	stale bool
	// tended is when the stamp was last looked at.
	tended time.Time

	// failure is why the last save failed, or nil.
	failure atomic.Pointer[error]
}

func openDisk(path string, now time.Time) (*disk, error) {
	d := &disk{saved: reservations.NewLedger(reservations.Policy{})}
	if path == "" {
		return d, nil
	}
	dir, records, err := datadir.Open(path)
	if err != nil {
		return nil, err
	}
	d.dir = dir
	d.remember(records)
	// Only the record of its end keeps an old copy of a commitment from coming back.
	kept, live := dir.Stamp().Kept, func(c *reservations.Commitment) bool { return c.Status.Live() }
	d.stale = kept.IsZero() || now.Sub(kept) >= staleDirectory // Without a stamp it may be of any age.
	if !kept.IsZero() && now.Sub(kept) >= reservations.KeepEndedLocal && slices.ContainsFunc(d.saved.Commitments(), live) {
		return nil, fmt.Errorf("data directory %s was last used on %s, so it may hold commitments that have since been deleted and forgotten; "+
			"move it away or, to use it all the same, remove %s", path, kept.Format(time.DateOnly), filepath.Join(path, datadir.StampFile))
	}
	return d, nil
}

// hosts returns some hosts of the cloud that the directory belongs to, if it knows.
func (d *disk) hosts() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.dir == nil {
		return nil
	}
	return d.dir.Stamp().Hosts
}

func (d *disk) remember(records []reservations.Record) {
	writes := make([]reservations.Write, len(records))
	for i, r := range records {
		writes[i].Record = r
	}
	d.saved.Apply(writes)
}

// DiskError returns why the data directory lacks changes that are in force, or nil.
func (e *Engine) DiskError() error {
	if err := e.disk.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// save brings the data directory up to date.
func (e *Engine) save() error {
	d, now := e.disk, e.clock.Now()
	if d.dir == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.saveNews(e.store, now)
	if err == nil && e.identity.mayWrite() {
		err = d.tend(e.store, now)
	}
	d.failure.Store(&err)
	return err
}

// saveNews writes out what the mirror has and the directory lacks.
func (d *disk) saveNews(store *cache.Store, now time.Time) error {
	durable := store.Health().Durable
	if durable == d.savedAt {
		return nil
	}
	var news []reservations.Record
	var format int
	store.View(func(l *reservations.Ledger) {
		format = l.Format()
		for r := range l.Irreplaceable() {
			if d.saved.IsNews(r) && !forgotten(l, r, now) {
				news = append(news, r)
			}
		}
		if value := l.Note(KeptNote); value != nil && !bytes.Equal(value, d.saved.Note(KeptNote)) {
			news = append(news, &reservations.Note{Name: KeptNote, Value: value})
		}
	})
	if format > d.dir.Format() { // First, so that an older release never reads what it would misread.
		if err := d.dir.SetFormat(format); err != nil {
			return err
		}
	}
	if len(news) > 0 {
		if err := d.dir.Save(news...); err != nil {
			return err
		}
		d.remember(news)
	}
	d.savedAt = durable
	return nil
}

// forgotten reports whether a record of a ledger is of a commitment that ended long ago.
func forgotten(l *reservations.Ledger, r reservations.Record, now time.Time) bool {
	commitmentIsGone := func(id string) bool { return l.Commitment(id) == nil || l.Commitment(id).Forgotten(now) }
	switch r := r.(type) {
	case *reservations.Commitment:
		return r.Forgotten(now)
	case *reservations.Labels:
		return commitmentIsGone(r.Commitment)
	case *reservations.Shape:
		return commitmentIsGone(r.Commitment)
	case *reservations.Booking:
		return r.Forgotten(now) && len(l.Members(r.ID)) == 0
	case *reservations.Member:
		return r.Forgotten(now)
	}
	return false
}

// hasLeftItsPool reports whether a record is that of a server in a shared pool which is gone.
func hasLeftItsPool(store *cache.Store, r reservations.Record) (gone bool) {
	if use, ok := r.(*reservations.SharedUse); ok {
		store.View(func(l *reservations.Ledger) { gone = use.Ended(l) })
	}
	return gone
}

// tend drops the commitments that ended long ago, and renews the stamp. It looks once a minute.
func (d *disk) tend(store *cache.Store, now time.Time) error {
	if now.Sub(d.tended) < time.Minute {
		return nil
	}
	var hosts []*reservations.Host
	store.View(func(l *reservations.Ledger) {
		if l.Stage() == reservations.Ready {
			hosts = l.Hosts()
		}
	})
	if len(hosts) == 0 {
		return nil
	}
	for _, r := range slices.Collect(d.saved.Records()) {
		if forgotten(d.saved, r, now) || hasLeftItsPool(store, r) {
			if err := d.dir.Remove(r); err != nil {
				return err
			}
			d.saved.Apply([]reservations.Write{{Record: r, Remove: true}})
		}
	}
	ids := make([]string, len(hosts))
	for i, h := range hosts {
		ids[i] = h.ID
	}
	slices.Sort(ids)
	next := datadir.Stamp{Hosts: ids[:min(len(ids), stampedHosts)], Kept: now.UTC()}
	if old := d.dir.Stamp(); !slices.Equal(old.Hosts, next.Hosts) || now.Sub(old.Kept) >= 24*time.Hour {
		if err := d.dir.SetStamp(next); err != nil {
			return err
		}
	}
	d.tended = now
	return nil
}

// restore gives the store what the directory has and it lacks.
func (e *Engine) restore(ctx context.Context) error {
	d := e.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	durable := e.store.Health().Durable
	if d.dir == nil || d.offered && durable == d.offeredAt {
		return nil
	}
	var news []reservations.Record
	var lostUpgrade bool
	e.store.View(func(l *reservations.Ledger) {
		lostUpgrade = l.Format() < d.dir.Format()
		for r := range d.saved.Records() {
			if l.IsNews(r) && !forgotten(d.saved, r, e.clock.Now()) {
				news = append(news, r)
			}
		}
	})
	if lostUpgrade {
		if _, err := e.Update(ctx, func(tx *reservations.Tx) error { tx.Upgrade(); return nil }); err != nil {
			return err
		}
		e.log.Warn("upgraded the store to format 2 again, since the data directory has that format")
	}
	// Backwards, so that shapes come before commitments, which would otherwise be given new ones.
	slices.SortFunc(news, func(a, b reservations.Record) int { return strings.Compare(b.Key(), a.Key()) })
	doubt := e.restoreDoubt(news)
	for chunk := range slices.Chunk(news, restoredAtOnce) {
		_, err := e.Update(ctx, func(tx *reservations.Tx) error {
			if tx.Adopt(chunk); doubt != "" {
				tx.PauseEndings(doubt)
			}
			return nil
		})
		if err != nil {
			return err
		}
		e.log.Info("restored records from the data directory", "records", len(chunk))
	}
	d.offered, d.offeredAt = true, durable
	return nil
}

func (e *Engine) keepDisk(ctx context.Context, _ *jobs.Targets) error {
	return errors.Join(e.restore(ctx), e.save())
}

// Kept returns the value of KeptNote from the mirror or, if the store has not been loaded, from disk.
func (e *Engine) Kept() (value []byte) {
	e.store.View(func(l *reservations.Ledger) { value = l.Note(KeptNote) })
	if value == nil {
		e.disk.mu.Lock()
		defer e.disk.mu.Unlock()
		value = e.disk.saved.Note(KeptNote)
	}
	return value
}
