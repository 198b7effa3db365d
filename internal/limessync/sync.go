// Package limessync repairs the drift between Limes' commitments and the ledger's.
package limessync

import (
	"context"
	"errors"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine"
)

// JobName is the name of the sync among the engine's jobs.
const JobName = "limes-sync"

// ErrNothingHeld means that no removal waits for an operator.
var ErrNothingHeld = errors.New("no removal is waiting for confirmation")

// Syncer is the sync of one replica.
type Syncer struct {
	engine *engine.Engine
	config Config
}

// Status is what the last run found, on whichever replica it ran.
type Status struct {
	Enabled, InCatalog   bool
	LastRun, LastSuccess time.Time
	Error                string
	// Projects is how many Limes has, and FailingProjects how many of them could not be synced.
	Projects, FailingProjects int
	// Listed counts the commitments on our resources, and Skipped those we cannot read or do not handle.
	Listed, Skipped int
	// Missing has the IDs of the commitments that Limes no longer lists.
	Missing []string
	// RemovalHeld is set while too many are missing to remove them without an operator's consent.
	RemovalHeld bool
}

// Stats has this replica's counters since it started, and the gauges that all replicas share.
type Stats struct {
	Added, Updated, Removed, Skipped uint64
	// HeldRemovals is how many removals wait for an operator.
	HeldRemovals int
	LastSuccess  time.Time
}

// New adds the sync's job and source, so it must be called before the engine runs.
func New(e *engine.Engine, config Config) (*Syncer, error) {
	if err := errors.Join(config.Validate()...); err != nil {
		return nil, err
	}
	return &Syncer{engine: e, config: config}, nil
}

// Status works on any replica.
func (s *Syncer) Status(context.Context) (Status, error) { return Status{}, errors.ErrUnsupported }

// ConfirmRemoval consents to the removals that are held, and returns their number, or ErrNothingHeld.
func (s *Syncer) ConfirmRemoval(context.Context) (int, error) { return 0, errors.ErrUnsupported }

// Stats does not call Redis.
func (s *Syncer) Stats() Stats { return Stats{} }
