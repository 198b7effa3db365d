// Package backup exports and imports what cannot be read again from OpenStack: local commitments
// with their shapes and labels, bookings, the settings of failover, and quota.
package backup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// Format is the newest version of the documents that this release reads. An export has its store's.
const Format = 2

const kind = "slotkeeper-backup"

type document struct {
	Kind        string                     `json:"kind"`
	Format      int                        `json:"format"`
	Exported    time.Time                  `json:"exported"`
	Commitments []*reservations.Commitment `json:"commitments"`
	Quotas      []*reservations.Quota      `json:"quotas"`
	// Shapes may be missing. A commitment without one takes the flavors that its group has at the import.
	Shapes []*reservations.Shape  `json:"shapes,omitempty"`
	Labels []*reservations.Labels `json:"labels,omitempty"`

	SharedUses []*reservations.SharedUse `json:"shared_uses,omitempty"`
	Failover   []*reservations.Failover  `json:"failover,omitempty"`
	bookings
}

// Result counts what an import has restored or, in a dry run, would.
type Result struct {
	Commitments, Quotas int
	Failovers           int
	Bookings            int
	// Unchanged counts the records that were skipped, being the same here or newer, except those in Newer.
	Unchanged int
	// Newer is nil unless records have changed since the export.
	Newer *[]Newer
}

// Export returns the JSON document. It has ended commitments too, so that an older copy cannot
// bring them back. Without Redis it exports the mirror, which may then be the only copy.
func Export(ctx context.Context, e *engine.Engine) ([]byte, error) {
	if err := e.Store().Sync(ctx); err != nil && e.Store().Health().Err == nil {
		return nil, err
	}
	if err := e.Ready(); err != nil {
		return nil, err
	}
	doc := document{
		Kind: kind, Exported: e.Clock().Now().UTC(), Commitments: []*reservations.Commitment{}, Quotas: []*reservations.Quota{},
	}
	e.Store().View(func(l *reservations.Ledger) {
		doc.Format = l.Format()
		for record := range l.Irreplaceable() {
			doc.add(record)
			switch r := record.(type) {
			case *reservations.Commitment:
				doc.Commitments = append(doc.Commitments, r)
			case *reservations.Labels:
				doc.Labels = append(doc.Labels, r)
			case *reservations.Failover:
				doc.Failover = append(doc.Failover, r)
			case *reservations.SharedUse:
				doc.SharedUses = append(doc.SharedUses, r)
			case *reservations.Quota:
				doc.Quotas = append(doc.Quotas, r)
			case *reservations.Shape:
				doc.Shapes = append(doc.Shapes, r)
			}
		}
	})
	slices.SortFunc(doc.Commitments, func(a, b *reservations.Commitment) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(doc.Labels, func(a, b *reservations.Labels) int { return cmp.Compare(a.Commitment, b.Commitment) })
	slices.SortFunc(doc.Failover, func(a, b *reservations.Failover) int { return cmp.Compare(a.Zone, b.Zone) })
	slices.SortFunc(doc.SharedUses, func(a, b *reservations.SharedUse) int { return cmp.Compare(a.Instance, b.Instance) })
	slices.SortFunc(doc.Quotas, func(a, b *reservations.Quota) int { return cmp.Compare(a.Project, b.Project) })
	slices.SortFunc(doc.Shapes, func(a, b *reservations.Shape) int { return cmp.Compare(a.Commitment, b.Commitment) })
	doc.sort()
	text, err := json.MarshalIndent(doc, "", "  ")
	return append(text, '\n'), err
}

// Import restores a document, whole or not at all. Records that are newer here stay, except those
// whose IDs are to be restored. A commitment is a promise already made, so one that finds no room is restored
// and shows as short. A booking that cannot be set back is a *RestoreError, and a fault in the document an *InvalidError.
func Import(ctx context.Context, e *engine.Engine, text []byte, dryRun bool, restore ...string) (Result, error) {
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	format, err := formatOf(text)
	if err != nil {
		return Result{}, err
	}
	records, err := parse(text, e.Clock().Now())
	if err != nil {
		return Result{}, err
	}
	var result Result
	var unplanned []reservations.PoolKey
	err = e.Commit(ctx, dryRun, func(tx *reservations.Tx) error {
		if format > 1 {
			if err := tx.NeedFormat2("importing a document of that format"); err != nil {
				return err
			}
		}
		newer, err := findNewer(tx, records, restore)
		if err != nil {
			return err
		}
		for i, record := range records {
			c, isCommitment := record.(*reservations.Commitment)
			_, isFailover := record.(*reservations.Failover)
			switch {
			case isFailover && format < 2:
				return invalid("failover", "a document of format 1 cannot have it")
			case hasTerms(record) && format < 2:
				return invalid("format", "a document of format 1 cannot have terms or caps")
			case isCommitment && tx.Commitment(c.ID) != nil && tx.Commitment(c.ID).Source != c.Source:
				return invalid(item("commitments", i, c.ID), "a commitment from Limes has this ID")
			}
		}
		result = tally(tx, records, newer)
		if err := pauseForBookings(tx, records); err != nil {
			return err
		}
		// An import is never refused for lack of room, so the slots need not be part of what is all or nothing.
		unplanned = tx.AdoptSome(records, engine.PlannedAtOnce)
		return overwrite(tx, newer)
	})
	if err != nil {
		return Result{}, err
	}
	if !dryRun {
		e.PlanInSteps(ctx, unplanned)
	}
	return result, nil
}

// tally counts what an import is about to write. Shapes, labels, members and the like count with what they belong to.
func tally(tx *reservations.Tx, records []reservations.Record, newer []Newer) (r Result) {
	overwritten, labels := map[reservations.Record]bool{}, labelsIn(records)
	for _, n := range newer {
		overwritten[n.InBackup.Record], r.Newer = n.Overwritten, &newer
	}
	for _, record := range records {
		var count *int
		news := tx.IsNews(record)
		switch record := record.(type) {
		case *reservations.Commitment:
			own := labels[record.ID]
			count, news = &r.Commitments, news || own != nil && tx.IsNews(own)
		case *reservations.Booking:
			count = &r.Bookings
		case *reservations.Failover:
			count = &r.Failovers
		case *reservations.Quota:
			count = &r.Quotas
		default:
			continue
		}
		if restored, differs := overwritten[record]; news || restored {
			*count++
		} else if !differs {
			r.Unchanged++
		}
	}
	return r
}
