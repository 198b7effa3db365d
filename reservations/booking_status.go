package reservations

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// BookingRisk is why a booking may not get its servers.
type BookingRisk struct {
	// Occurrence is the first that is at risk.
	Occurrence int
	// Reason names no host and no other project, so the booking's own may see it.
	Reason string
	Host   string
}

// RiskOfBooking returns what puts a booking at risk, or nil.
func (l *Ledger) RiskOfBooking(b *Booking) (risk *BookingRisk) {
	if !b.Live() {
		return nil
	}
	if why := l.flavorTrouble(b); why != "" {
		return &BookingRisk{Occurrence: b.Closed, Reason: why}
	}
	for _, id := range b.hosts() {
		if i, why := l.troubleOn(b, l.hosts[id]); why != (objection{}) && (risk == nil || i < risk.Occurrence) {
			start := b.Occurrences[i].Start.Format(time.RFC3339)
			risk = &BookingRisk{i, fmt.Sprintf("the occurrence of %s has room on a host that cannot keep it: %s", start, why), id}
		}
	}
	return risk
}

// BookingsAtRisk returns what RiskOfBooking finds for every booking. It is quick while that is little.
func (l *Ledger) BookingsAtRisk() map[*Booking]*BookingRisk {
	suspects := map[string]*Booking{}
	for h := range l.calendars {
		if !l.isSoundForBookings(h) {
			maps.Copy(suspects, h.calendar.bookings)
		}
	}
	for id, b := range l.bookings {
		if b.Live() && l.flavorTrouble(b) != "" {
			suspects[id] = b
		}
	}
	risks := map[*Booking]*BookingRisk{}
	for _, b := range suspects {
		if risk := l.RiskOfBooking(b); risk != nil {
			risks[b] = risk
		}
	}
	return risks
}

// flavorTrouble says why the project could not boot what it has booked, if that is so.
func (l *Ledger) flavorTrouble(b *Booking) string {
	f, found := l.catalogFlavor(b.Flavor.Name)
	switch {
	case !found:
		return fmt.Sprintf("flavor %q has been deleted in Nova", b.Flavor.Name)
	case !sameSize(f, b.Flavor):
		return fmt.Sprintf("flavor %q has another size now than when it was booked", f.Name)
	case !l.need(f, f.Size(false)).Fits(l.bookedNeed(b)):
		return fmt.Sprintf("flavor %q asks for more devices now than when it was booked", f.Name)
	case b.OnEnd == Shelve && lostByShelving(f) != "": // Its hint would be ignored.
		return fmt.Sprintf("flavor %q has %s, which shelving would lose, and on_end (the setting bookings.on_end) is shelve", f.Name, lostByShelving(f))
	}
	if err := l.MayUse(b.Project, f); err != nil {
		return err.Error()
	}
	return l.uncountable(f)
}

// BookingCaveats returns what could make a boot fail although the booking is accepted, in whole sentences.
func (l *Ledger) BookingCaveats(b *Booking) []string {
	f, found := l.catalogFlavor(b.Flavor.Name)
	g := l.groups[l.GroupOf(f)]
	if !b.Live() || !found || g == nil {
		return nil
	}
	caveats := l.flavorCaveats(g.only(func(other Flavor) bool { return other.Name == f.Name }))
	caveats = append(caveats, l.schedulerCaveats(&pool{})...)
	outside := func(id string) bool { return !slices.Contains(l.hosts[id].tenants, b.Project) }
	if l.mayBeConfined(b.Project) && slices.ContainsFunc(b.hosts(), outside) {
		caveats = append(caveats, "Some of its room lies outside the aggregates that name the project, and it is not known yet whether Nova confines it to them.")
	}
	if facts, known := l.Project(b.Project); known {
		charge := b.Flavor.Size(false).Charge()
		tooLow := func(quota, each int64) bool { return quota >= 0 && quota < each*b.Count }
		if tooLow(facts.QuotaRAMMB, charge[RAM]) || tooLow(facts.QuotaCores, charge[Cores]) || tooLow(facts.QuotaServers, 1) {
			caveats = append(caveats, "The project's quota in Nova is too low for all the servers that it has booked.")
		}
		if facts.Gone || facts.Disabled {
			caveats = append(caveats, "The project is disabled or deleted in Keystone, so it cannot boot anything.")
		}
	}
	return slices.DeleteFunc(caveats, func(s string) bool { return s == "" })
}

// BookingsDue returns, in order, the IDs of the bookings that AdvanceBooking has something to do for.
func (l *Ledger) BookingsDue(now time.Time) (ids []string) {
	for id, b := range l.bookings {
		if b.Next(now) > b.Closed || l.keepsRoomInVain(b, now) || l.hasSparePieces(b) || b.Forgotten(now) && len(l.membersOf[id]) == 0 {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// AdvanceBooking records the ends of a booking's occurrences, and gives back the room that it no longer needs.
func (tx *Tx) AdvanceBooking(id string) {
	old := tx.bookings[id]
	switch {
	case old == nil:
	case old.Forgotten(tx.now) && len(tx.membersOf[id]) == 0:
		tx.remove(old)
	case old.Next(tx.now) > old.Closed || tx.keepsRoomInVain(old, tx.now):
		b := old.Edit()
		b.Closed = b.Next(tx.now)
		tx.giveBackRoom(b)
		tx.put(b)
	case tx.hasSparePieces(old):
		tx.moveBooking(old)
	}
}

// isCleared reports whether an occurrence that is over needs its room no more: its members have gone, or have had their time to.
func (l *Ledger) isCleared(b *Booking, i int, now time.Time) bool {
	for _, m := range l.membersOf[b.ID] {
		if m.Occurrence == i {
			return now.Unix() >= b.window(i).to
		}
	}
	return true
}

func (l *Ledger) keepsRoomInVain(b *Booking, now time.Time) bool {
	for i := range b.Closed {
		if len(b.Occurrences[i].Pieces) > 0 && l.isCleared(b, i, now) {
			return true
		}
	}
	return false
}

func (tx *Tx) giveBackRoom(b *Booking) {
	for i := range b.Closed {
		if tx.isCleared(b, i, tx.now) {
			b.Occurrences[i].Pieces = nil
		}
	}
}

// hasSparePieces reports whether a booking that was shrunk under its members still has the pieces of some that have gone.
func (l *Ledger) hasSparePieces(b *Booking) bool {
	if !b.Live() || b.Revision == 1 {
		return false
	}
	var pieces int64
	for _, n := range b.Occurrences[b.Closed].Pieces {
		pieces += n
	}
	wanted := b.Count
	for _, m := range l.membersOf[b.ID] {
		if m.Occurrence == b.Closed && !m.Dismissed.IsZero() {
			wanted++
		}
	}
	return pieces > wanted
}
