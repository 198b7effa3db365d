package backup

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// bookings is a document's part for bookings. The pause of endings is left out, since every import sets it.
type bookings struct {
	Bookings []*reservations.Booking `json:"bookings,omitempty"`
	Members  []*reservations.Member  `json:"booking_members,omitempty"`
}

func (d *bookings) add(record reservations.Record) {
	switch r := record.(type) {
	case *reservations.Booking:
		d.Bookings = append(d.Bookings, r)
	case *reservations.Member:
		d.Members = append(d.Members, r)
	}
}

func (d *bookings) sort() {
	slices.SortFunc(d.Bookings, func(a, b *reservations.Booking) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(d.Members, func(a, b *reservations.Member) int { return cmp.Compare(a.Instance, b.Instance) })
}

// bookingLists is the same, not yet decoded.
type bookingLists struct {
	Bookings list `json:"bookings"`
	Members  list `json:"booking_members"`
}

func (l bookingLists) eachBooking(visit func(r reservations.Record, updated time.Time) error) (err error) {
	projects := map[string]string{}
	if !l.Bookings.isMissing() {
		err = l.Bookings.each("bookings", func(text []byte) (string, error) {
			b := &reservations.Booking{}
			if err := decodeBooking(text, b); err != nil {
				return b.ID, err
			}
			projects[b.ID] = b.Project
			return b.ID, visit(b, b.Updated)
		})
	}
	if err != nil || l.Members.isMissing() {
		return err
	}
	return l.Members.each("booking_members", func(text []byte) (string, error) {
		m := &reservations.Member{}
		if err := decodeMember(text, m); err != nil {
			return m.Instance, err
		}
		if m.Left.IsZero() && projects[m.Booking] != m.Project {
			return m.Instance, errors.New("the document has no such booking of its project")
		}
		return m.Instance, visit(m, m.Updated)
	})
}

func decodeBooking(text []byte, b *reservations.Booking) error {
	if err := decode(text, b); err != nil {
		return err
	}
	if err := cmp.Or(checkName("id", b.ID), checkName("project", b.Project), checkName("zone", b.Zone), checkName("flavor", b.Flavor.Name), b.Check()); err != nil {
		return err
	}
	for i := range b.Occurrences {
		o := &b.Occurrences[i]
		o.Start, o.End = o.Start.UTC().Truncate(time.Second), o.End.UTC().Truncate(time.Second)
	}
	return normalize(&b.Created, &b.Updated)
}

func decodeMember(text []byte, m *reservations.Member) error {
	if err := decode(text, m); err != nil {
		return err
	}
	if err := cmp.Or(checkName("instance", m.Instance), checkName("booking", m.Booking), checkName("project", m.Project)); err != nil {
		return err
	}
	if m.Occurrence < 0 || m.Occurrence >= reservations.MostOccurrences || m.Joined.IsZero() || m.Joined.After(m.Updated) {
		return errors.New("occurrence or joined is out of range")
	}
	return normalize(&m.Joined, &m.Until, &m.Left, &m.Dismissed, &m.Tried, &m.Approved, &m.Updated)
}

// pauseForBookings pauses endings if an import brings bookings. The document may lack a later
// extension, so nothing is ended on its word until an operator has looked.
func pauseForBookings(tx *reservations.Tx, records []reservations.Record) error {
	for _, record := range records {
		if !isOfBookings(record) {
			continue
		}
		if err := tx.NeedFormat2("bookings"); err != nil {
			return err
		}
		if tx.IsNews(record) && reservations.BearsOnEndings(record) {
			tx.PauseEndings("bookings were imported, and the document may lack later changes")
		}
	}
	return nil
}

func isOfBookings(record reservations.Record) bool {
	switch record.(type) {
	case *reservations.Booking, *reservations.Member:
		return true
	}
	return false
}
