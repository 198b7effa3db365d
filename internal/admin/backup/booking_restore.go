package backup

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// RestoreError is why a booking cannot get the terms back that it has in the document.
type RestoreError struct {
	Booking *reservations.Booking
	Cause   error
}

func (e *RestoreError) Error() string {
	return fmt.Sprintf("booking %s cannot be restored: %v", e.Booking.ID, e.Cause)
}

var errCutsMembers = errors.New("that would take booked time from its servers; change the booking itself, which asks for consent to their end")

// sameBooking compares what is still to come. Where its room lies is no part of a booking's terms.
func sameBooking(a, b *reservations.Booking, now time.Time) bool {
	restOfA, restOfB := a.Occurrences[a.Next(now):], b.Occurrences[b.Next(now):]
	sameTimes := slices.EqualFunc(restOfA, restOfB, func(x, y reservations.Occurrence) bool { return x.Start.Equal(y.Start) && x.End.Equal(y.End) })
	return sameTimes && (a.Count == b.Count || len(restOfA) == 0)
}

// restoreBooking changes a booking as its owner would, and does not take the document's record as it is. That names
// hosts which may be full by now, and knows nothing of the members that have joined since.
func restoreBooking(tx *reservations.Tx, there *reservations.Booking) error {
	err := rebook(tx, tx.Booking(there.ID), there)
	if refusal, ok := errors.AsType[*reservations.BookingRefusal](err); ok && refusal.Field == "end_servers" {
		err = errCutsMembers
	}
	if err != nil {
		return &RestoreError{there, err}
	}
	return nil
}

func rebook(tx *reservations.Tx, here, there *reservations.Booking) error {
	next := there.Next(tx.Now())
	switch {
	case here.Project != there.Project || here.Zone != there.Zone || here.Flavor.Name != there.Flavor.Name:
		return errors.New("it has another project, zone or flavor in the document")
	case next == len(there.Occurrences):
		return tx.CancelBooking(here.ID, false)
	case slices.ContainsFunc(tx.Members(here.ID), func(m *reservations.Member) bool { return m.Occurrence >= len(there.Occurrences) }):
		return errCutsMembers
	}
	b := here.Edit()
	b.Count, b.Cancelled, b.Closed = there.Count, false, min(here.Closed, next)
	// What is over in both versions stays as it has happened.
	past := min(here.Next(tx.Now()), next)
	b.Occurrences = b.Occurrences[:past]
	for i := past; i < len(there.Occurrences); i++ {
		o := reservations.Occurrence{Start: there.Occurrences[i].Start, End: there.Occurrences[i].End}
		if i < len(here.Occurrences) {
			o.Pieces = here.Occurrences[i].Pieces
		}
		b.Occurrences = append(b.Occurrences, o)
	}
	return tx.Book(b, reservations.BookOptions{})
}
