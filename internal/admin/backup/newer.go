package backup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// RestoreAll stands for the ID of every record that has changed since the export.
const RestoreAll = "*"

// Newer is a commitment, a booking or a setting of failover that has changed since the document was made.
type Newer struct {
	// ID is the name by which it is restored.
	ID             string
	Here, InBackup Version
	// Overwritten is set if the document's version has taken its place.
	Overwritten bool
}

// Version is one state of a record. That of a commitment includes its labels.
type Version struct {
	reservations.Record
	Labels map[string]string
}

func hasEnded(c *reservations.Commitment, now time.Time) bool {
	return !c.Status.Live() || !c.End.IsZero() && !now.Before(c.End)
}

func sameTerms(a, b *reservations.Commitment, now time.Time) bool {
	return reservations.SameTerms(a, b, now) && a.Cap == b.Cap
}

// findNewer returns the records of which the ledger has a later version that says something else.
func findNewer(tx *reservations.Tx, records []reservations.Record, restore []string) (newer []Newer, _ error) {
	labels, listed := labelsIn(records), map[string]bool{}
	for _, record := range records {
		n, differs := Newer{InBackup: Version{Record: record}}, false
		switch r := record.(type) {
		case *reservations.Commitment:
			own := cmp.Or(labels[r.ID], &reservations.Labels{})
			n.ID, n.Here, n.InBackup.Labels = r.ID, Version{tx.Commitment(r.ID), tx.LabelsOf(r.ID)}, own.Values
			differs = commitmentDiffers(tx, r, own)
		case *reservations.Booking:
			n.ID, n.Here.Record = r.ID, tx.Booking(r.ID)
			differs = !tx.IsNews(r) && !sameBooking(tx.Booking(r.ID), r, tx.Now())
		case *reservations.Failover:
			n.ID, n.Here.Record = "failover:"+r.Zone, &reservations.Failover{Zone: r.Zone, Protect: tx.Protection(r.Zone)}
			differs = !tx.IsNews(r) && tx.Protection(r.Zone) != r.Protect
		default:
			continue
		}
		if listed[n.ID] = true; differs {
			n.Overwritten = slices.Contains(restore, RestoreAll) || slices.Contains(restore, n.ID)
			newer = append(newer, n)
		}
	}
	for _, id := range restore {
		if !listed[id] && id != RestoreAll {
			return nil, invalid("restore", "the document has no commitment, booking or failover:ZONE that is called %.80q", id)
		}
	}
	return newer, nil
}

func commitmentDiffers(tx *reservations.Tx, c *reservations.Commitment, labels *reservations.Labels) bool {
	here := tx.Commitment(c.ID)
	if here == nil || here.Source != c.Source || hasEnded(here, tx.Now()) && hasEnded(c, tx.Now()) {
		return false
	}
	otherTerms := !tx.IsNews(c) && !sameTerms(here, c, tx.Now())
	otherLabels := !maps.Equal(tx.LabelsOf(c.ID), labels.Values) && (labels.Commitment == "" || !tx.IsNews(labels))
	return otherTerms || otherLabels
}

// overwrite stores the document's versions as the latest ones, so that no replica's copy undoes them.
// Commitments come first, since they are owed their room. The spare comes last, and takes what is left.
func overwrite(tx *reservations.Tx, newer []Newer) error {
	var (
		commitments []reservations.Record
		bookings    []*reservations.Booking
		failovers   []*reservations.Failover
	)
	for _, n := range newer {
		if !n.Overwritten {
			continue
		}
		switch r := n.InBackup.Record.(type) {
		case *reservations.Commitment:
			if c, here := *r, tx.Commitment(r.ID); !sameTerms(here, r, tx.Now()) {
				c.Revision, c.Updated = here.Revision+1, slices.MaxFunc([]time.Time{here.Updated, tx.Now()}, time.Time.Compare)
				commitments = append(commitments, &c)
			}
			tx.SetLabels(r.ID, n.InBackup.Labels)
		case *reservations.Booking:
			bookings = append(bookings, r)
		case *reservations.Failover:
			failovers = append(failovers, r)
		}
	}
	tx.Adopt(commitments)
	for _, b := range bookings {
		if err := restoreBooking(tx, b); err != nil {
			return err
		}
	}
	for _, f := range failovers {
		if err := tx.SetFailover(f.Zone, f.Protect); err != nil {
			return err
		}
	}
	return nil
}
