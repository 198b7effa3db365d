package reservations

import (
	"maps"
	"slices"
)

// A host's bookings are in its protected load with the peak of their windows. Their members count within that
// peak, and have no places of their own: when the host fails the pieces move, and Nova's calls follow them.

// appendBooked cuts the peak into servers if all are of one size. Otherwise it stays in one part, since
// windows of different sizes share their room only on one host.
func (l *Ledger) appendBooked(parts []loadPart, h *host) []loadPart {
	peak := l.calendarOf(h).peak
	if peak.IsZero() {
		return parts
	}
	var part loadPart
	seen := map[[2]string]bool{}
	for _, id := range slices.Sorted(maps.Keys(h.calendar.bookings)) {
		b := h.calendar.bookings[id]
		switch size := h.pieceOf(b, l.bookedNeed(b)); {
		case part.booked == nil && size.extra.devices != "":
			part.size, part.flavor = size, &b.Flavor // Another host may have other cards that will do.
		case part.booked == nil:
			part.size = size
		case size != part.size:
			part.size, part.flavor = peak, nil
		case part.flavor != nil && part.flavor.Name != b.Flavor.Name:
			part.flavor = nil
		}
		if kind := [2]string{b.Project, b.Flavor.Name}; !seen[kind] {
			seen[kind], part.project, part.booked = true, b.Project, append(part.booked, l.hostRuleOf(b))
		}
	}
	for range part.size.timesIn(peak) {
		parts = append(parts, part)
	}
	return parts
}

// isBookedOn reports whether a server is a member that fills a piece of its booking on a host.
func (l *Ledger) isBookedOn(h *host, server string) bool {
	if h == nil || h.calendar == nil || l.members[server] == nil {
		return false
	}
	m := l.members[server]
	b := h.calendar.bookings[m.Booking]
	return b != nil && m.Occurrence < len(b.Occurrences) && b.Occurrences[m.Occurrence].Pieces[h.id] > 0
}

// moveBookingsIntoSpare lets the bookings of a failed host have what its servers and slots have left of the spare.
func (tx *Tx) moveBookingsIntoSpare(from *host) {
	if from.calendar != nil {
		tx.withSpareAsFree(from.zone, func() { tx.MoveBookings(from.id) })
	}
}

// protectsBooking refuses a booking that has raised a host's peak by more than the spare can follow.
func (tx *Tx) protectsBooking(b *Booking, since savepoint) error {
	if tx.protectsNewSlots(tx.zones[b.Zone], since) {
		return nil
	}
	return refusef("count", "the free room is kept for failover, since %s could not bear the loss of a host with this booking on it", b.Zone)
}
