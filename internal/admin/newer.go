package admin

import (
	"cmp"
	"errors"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/admin/backup"
	"github.com/slotkeeper/slotkeeper/internal/engine/history"
	"github.com/slotkeeper/slotkeeper/internal/labels"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// newerOf names what an import has found changed since the export. It is nil if nothing has.
func newerOf(newer []backup.Newer) *[]openapi.NewerRecord {
	if len(newer) == 0 {
		return nil
	}
	return new(mapped(newer, func(n backup.Newer) openapi.NewerRecord {
		here, there := describe(n.Here), describe(n.InBackup)
		return openapi.NewerRecord{Kind: there.kind, ID: n.ID, Here: here.text, InBackup: there.text, Restored: n.Overwritten}
	}))
}

type description struct{ kind, project, text string }

func describe(v backup.Version) (d description) {
	switch r := v.Record.(type) {
	case *reservations.Commitment:
		d = description{"commitment", r.Project, cmp.Or(r.ProjectName, r.Project) + ": " + terms(r)}
		if r.Status == reservations.Deleted {
			d.text = "deleted at " + r.Updated.Format(time.RFC3339)
		} else if len(v.Labels) > 0 {
			d.text += ", labelled " + labels.Format(v.Labels)
		}
	case *reservations.Booking:
		d = description{"booking", r.Project, cmp.Or(r.ProjectName, r.Project) + ": " + bookingTerms(r)}
		if r.Cancelled {
			d.text = "cancelled at " + r.Updated.Format(time.RFC3339)
		}
	case *reservations.Failover:
		d = description{kind: "failover", text: "protect " + string(r.Protect)}
	}
	return d
}

// overwrites returns a line of the audit log for each record that an import has set back.
func overwrites(newer []backup.Newer) (changes []history.Change) {
	for _, n := range newer {
		if n.Overwritten {
			there := describe(n.InBackup)
			detail := there.text + "; before: " + describe(n.Here).text
			changes = append(changes, history.Change{Action: there.kind + ".restore", Target: n.ID, Project: there.project, Detail: detail})
		}
	}
	return changes
}

// notRestored words the refusal of a booking as a change of that booking would.
func notRestored(e *backup.RestoreError) *Error {
	failure, known := errors.AsType[*Error](bookingError(e.Booking, e.Cause))
	if !known {
		failure = conflict("%v", e.Cause)
	}
	failure.Field, failure.Detail = "", "nothing was imported, because booking "+e.Booking.ID+" cannot be restored: "+failure.Detail
	return failure
}
