package limessync

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// ErrNothingHeld means that no removal waits for an operator.
var ErrNothingHeld = errors.New("no removal is waiting for confirmation")

// What the replicas post for each other. To lose either only delays removals.
const (
	statePost   = "limes-sync"
	consentPost = "limes-sync-consent"
)

// Status is what the last run found, on whichever replica it ran.
type Status struct {
	Enabled   bool      `json:"enabled"`
	InCatalog bool      `json:"in_catalog"`
	LastRun   time.Time `json:"last_run"`
	// LastSuccess is when the last run began that left no domain or project failing.
	LastSuccess time.Time `json:"last_success"`
	Error       string    `json:"error,omitempty"`
	// Projects is how many Limes has, and FailingProjects how many of them could not be listed.
	Projects        int `json:"projects"`
	FailingProjects int `json:"failing_projects"`
	// Listed counts the commitments that we keep, and Skipped those we cannot read or do not handle.
	Listed  int `json:"listed"`
	Skipped int `json:"skipped"`
	// Added, Changed and Removed count the repairs of the last whole run and its retries.
	Added   int `json:"added"`
	Changed int `json:"changed"`
	Removed int `json:"removed"`
	// Missing has the IDs of the commitments that Limes no longer lists, and HeldBack those
	// of them whose grace is over, but which are too many to go without an operator's consent.
	Missing  []string `json:"missing,omitempty"`
	HeldBack []string `json:"held_back,omitempty"`
	// RemovalHeld is set if HeldBack has any.
	RemovalHeld bool `json:"removal_held"`
}

// state is what one run hands to the next.
type state struct {
	Status
	FirstRun     time.Time            `json:"first_run"`
	MissingSince map[string]time.Time `json:"missing_since,omitempty"`
}

func (s *Syncer) load(ctx context.Context) (st state, err error) {
	posted, err := s.engine.Store().Posted(ctx, statePost)
	if json.Unmarshal(posted, &st) != nil {
		st = state{}
	}
	return st, err
}

func (s *Syncer) save(ctx context.Context, st state) error {
	s.last.Store(&st)
	return s.post(ctx, statePost, st)
}

func (s *Syncer) post(ctx context.Context, name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.engine.Store().Post(ctx, name, text)
}

// Status works on any replica. It needs Redis.
func (s *Syncer) Status(ctx context.Context) (Status, error) {
	if !s.config.Enabled {
		return Status{}, nil
	}
	st, err := s.load(ctx)
	st.Enabled = true
	return st.Status, err
}

// ConfirmRemoval consents to the removals that are held back, and returns their number, or
// ErrNothingHeld. It starts a run, which removes those that Limes still does not list.
func (s *Syncer) ConfirmRemoval(ctx context.Context) (int, error) {
	status, err := s.Status(ctx)
	if err != nil {
		return 0, err
	}
	if len(status.HeldBack) == 0 {
		return 0, ErrNothingHeld
	}
	if err := s.post(ctx, consentPost, status.HeldBack); err != nil {
		return 0, err
	}
	return len(status.HeldBack), s.engine.RunNow(ctx, JobName)
}

func (s *Syncer) consent(ctx context.Context) (map[string]bool, error) {
	posted, err := s.engine.Store().Posted(ctx, consentPost)
	var ids []string
	_ = json.Unmarshal(posted, &ids) // What cannot be read is no consent.
	consent := make(map[string]bool, len(ids))
	for _, id := range ids {
		consent[id] = true
	}
	return consent, err
}

// Stats has this replica's counters since it started. The gauges are zero unless it has the lease.
type Stats struct {
	// Each counts commitments. One that is skipped counts again in every run.
	Added, Updated, Removed, Skipped uint64
	// HeldRemovals is how many removals wait for an operator.
	HeldRemovals int
	// FirstRun is when any replica first tried.
	FirstRun, LastSuccess time.Time
}

// Stats does not call Redis.
func (s *Syncer) Stats() Stats {
	stats := Stats{Added: s.added.Load(), Updated: s.updated.Load(), Removed: s.removed.Load(), Skipped: s.skipped.Load()}
	if last := s.last.Load(); last != nil && s.engine.Lease().Token != "" {
		stats.HeldRemovals, stats.FirstRun, stats.LastSuccess = len(last.HeldBack), last.FirstRun, last.LastSuccess
	}
	return stats
}
