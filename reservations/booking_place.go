package reservations

import (
	"cmp"
	"maps"
	"slices"
)

// berth is a host as one booking sees it.
type berth struct {
	host *host
	// size is what one of the booking's servers takes here.
	size space
	// line has the other bookings. ceiling is the most that all bookings together can have here.
	line    timeline
	ceiling space
	// peak is what the host keeps anyway. Pieces below it cost nothing.
	peak space
}

// fits is how many servers fit below a limit for all of a window.
func (s *berth) fits(w window, limit space) int64 {
	if s.size.timesIn(limit) == 0 {
		return 0
	}
	return s.size.timesIn(limit.Sub(s.line.peakIn(w)))
}

// berths returns the hosts that could take a piece of a booking, in the order in which their peak may
// rise: those that keep most already and then the roomiest, since bookings share more when they lie together.
// New room leaves the zone's headroom alone, while room that replaces what was lost need not.
func (l *Ledger) berths(b *Booking, isNew bool) (list []*berth) {
	z := l.zones[b.Zone]
	if z == nil {
		return nil
	}
	rule, need, withheld := l.hostRuleOf(b), l.bookedNeed(b), map[*host]space{}
	if isNew {
		withheld = l.withheldFromBookings(z)
	}
	for _, h := range z.ordered() {
		s := berth{host: h, size: h.pieceOf(b, need), ceiling: h.booked().Add(l.inUseByMembers(h)).Add(h.free().Sub(withheld[h]).floor())}
		if !s.size.Fits(s.ceiling) || rule.objection(h) != (objection{}) {
			continue
		}
		c := l.calendarOf(h)
		if s.line, s.peak = c.line, c.peak; c.bookings[b.ID] != nil {
			s.line = l.timelineOf(h, func(other *Booking) bool { return other.ID != b.ID })
			s.peak = s.line.peak()
		}
		list = append(list, &s)
	}
	wastesDevices := func(s *berth) bool { return need.extra.devices == "" && s.host.facts.Inventory.Extra.devices != "" }
	outsideOwnAggregates := func(s *berth) bool { return l.mayBeConfined(b.Project) && !slices.Contains(s.host.tenants, b.Project) }
	slices.SortStableFunc(list, func(x, y *berth) int {
		return cmp.Or(
			falseFirst(outsideOwnAggregates(x), outsideOwnAggregates(y)), falseFirst(wastesDevices(x), wastesDevices(y)),
			cmp.Compare(y.peak.ram(), x.peak.ram()), cmp.Compare(y.ceiling.ram(), x.ceiling.ram()),
		)
	})
	return list
}

// withheldFromBookings is the free room that a new booking may not have: what is owed to short
// pools, what the spare would grow by, and the zone's headroom, which is taken from the smallest gaps.
func (l *Ledger) withheldFromBookings(z *zone) map[*host]space {
	withheld := map[*host]space{}
	maps.Copy(withheld, l.owedRoom())
	for h, room := range l.spareToCome(z) {
		withheld[h] = withheld[h].Add(room)
	}
	left := l.policy.headroom(z.name)
	if left == 0 {
		return withheld
	}
	hosts := slices.Clone(z.ordered())
	slices.SortStableFunc(hosts, func(a, b *host) int { return cmp.Compare(a.free().ram(), b.free().ram()) })
	for _, h := range hosts {
		if mib := min(left, h.free().Sub(withheld[h]).ram()); h.usable && mib > 0 {
			withheld[h], left = withheld[h].Add(space{Resources: Resources{MemoryMB: mib}}), left-mib
		}
	}
	return withheld
}

// placeBooking gives each open occurrence of a booking its pieces, and returns for each how many of them
// are sound. Pieces stay where they are if they still fit there. One that has no better place stays too, so
// that the booking has it when its host recovers. The ledger is not changed.
func (l *Ledger) placeBooking(b *Booking, isNew bool) (sound []int64) {
	berths := l.berths(b, isNew)
	byHost := make(map[string]*berth, len(berths))
	for _, s := range berths {
		byHost[s.host.id] = s
	}
	sound = make([]int64, len(b.Occurrences))
	pieces := make([]map[string]int64, len(b.Occurrences))
	take := func(i int, s *berth, n int64) {
		if n > 0 {
			pieces[i][s.host.id] += n
			sound[i] += n
			// The occurrences do not overlap, so each finds the room of the others free.
			s.peak = s.peak.max(s.line.peakIn(b.window(i)).Add(s.size.times(pieces[i][s.host.id])))
		}
	}
	fill := func(i int, s *berth, limit space, most int64) {
		take(i, s, min(s.fits(b.window(i), limit)-pieces[i][s.host.id], b.Count-sound[i], most))
	}

	for i := b.Closed; i < len(b.Occurrences); i++ {
		pieces[i] = map[string]int64{}
		had := b.Occurrences[i].Pieces
		hosts := slices.Sorted(maps.Keys(had))
		for _, id := range hosts { // A piece that a member fills cannot move, whatever else is booked there.
			if s := byHost[id]; s != nil {
				take(i, s, min(had[id], l.filled(b, i, s.host)))
				// One that was dismissed no longer counts towards the count, so another server may be entitled beside it.
				sound[i] -= min(had[id], l.dismissedOn(b, i, s.host))
			}
		}
		for _, id := range hosts {
			if s := byHost[id]; s != nil {
				fill(i, s, s.ceiling, had[id]-pieces[i][id])
			}
		}
	}
	for i := b.Closed; i < len(b.Occurrences); i++ {
		for _, mayRise := range []bool{false, true} {
			for _, s := range berths {
				if sound[i] >= b.Count {
					break
				} else if mayRise {
					fill(i, s, s.ceiling, b.Count)
				} else {
					fill(i, s, s.peak.min(s.ceiling), b.Count)
				}
			}
		}
		had, missing := b.Occurrences[i].Pieces, b.Count-sound[i]
		for _, id := range slices.Sorted(maps.Keys(had)) {
			if n := min(had[id]-pieces[i][id], missing); n > 0 {
				pieces[i][id] += n
				missing -= n
			}
		}
		b.Occurrences[i].Pieces = pieces[i]
	}
	return sound
}

// filled is how many members of an occurrence have room on a host.
func (l *Ledger) filled(b *Booking, occurrence int, h *host) int64 {
	if len(l.membersOf[b.ID]) == 0 {
		return 0
	}
	return int64(len(l.membersOn(h)[occurrenceKey{b.ID, occurrence}]))
}

// dismissedOn is how many of those have been told to go early.
func (l *Ledger) dismissedOn(b *Booking, occurrence int, h *host) (n int64) {
	if len(l.membersOf[b.ID]) == 0 {
		return 0
	}
	count := func(instance string) {
		if m := l.membersOf[b.ID][instance]; m != nil && m.Occurrence == occurrence && !m.Dismissed.IsZero() {
			n++
		}
	}
	for _, a := range h.allocations {
		count(a.Instance())
	}
	for _, hold := range h.unclaimed {
		count(hold.Instance)
	}
	return n
}

// moveBooking places a booking again with the terms that it has.
func (tx *Tx) moveBooking(b *Booking) {
	next := b.Edit()
	tx.placeBooking(next, false)
	if !slices.EqualFunc(b.Occurrences, next.Occurrences, func(x, y Occurrence) bool { return maps.Equal(x.Pieces, y.Pieces) }) {
		tx.put(next)
		tx.settleBooked(true)
	}
}

// BookedHosts returns the IDs of the hosts that have a part in bookings, in order.
func (l *Ledger) BookedHosts() []string {
	ids := make([]string, 0, len(l.calendars))
	for h := range l.calendars {
		ids = append(ids, h.id)
	}
	slices.Sort(ids)
	return ids
}

// FailsBookings reports whether a host cannot keep all that is booked on it, or does not keep what it should.
func (l *Ledger) FailsBookings(hostID string) bool {
	h := l.hosts[hostID]
	return h != nil && h.calendar != nil && (!l.isSoundForBookings(h) || l.wantedForBookings(h) != h.booked())
}

func (l *Ledger) isSoundForBookings(h *host) bool {
	return outOfService(h) == objection{} && h.bookedLack().IsZero() && l.calendarOf(h).suitsAll
}

// MoveBookings finds other hosts for the pieces that a host cannot keep. The newest bookings go first.
func (tx *Tx) MoveBookings(hostID string) {
	h := tx.touchHost(hostID)
	tx.settleBooked(true)
	for _, b := range tx.BookingsOn(hostID) {
		tx.checkpoint()
		if tx.mustMove(b, h) {
			tx.moveBooking(tx.bookings[b.ID])
		}
	}
}

// troubleOn returns the first open occurrence whose pieces on a host are not safe, and why.
func (l *Ledger) troubleOn(b *Booking, h *host) (occurrence int, why objection) {
	return l.findTrouble(b, h, false)
}

// mustMove is troubleOn for the planner. A piece that a member fills is safe for now, but should leave
// a host that is being drained, so that its member can follow.
func (l *Ledger) mustMove(b *Booking, h *host) bool {
	_, why := l.findTrouble(b, h, outOfService(h) != objection{})
	return why != objection{}
}

func (l *Ledger) findTrouble(b *Booking, h *host, forMoving bool) (occurrence int, why objection) {
	if h.calendar == nil || l.isSoundForBookings(h) {
		return 0, why
	}
	unfit, size := l.hostRuleOf(b).objection(h), h.pieceOf(b, l.bookedNeed(b))
	room := h.booked().Add(l.inUseByMembers(h))
	for i := b.Closed; i < len(b.Occurrences); i++ {
		n := b.Occurrences[i].Pieces[h.id]
		switch {
		case n == 0 || h.facts != nil && h.facts.Service.Up && l.filled(b, i, h) >= n && !forMoving:
		case unfit != objection{}:
			return i, unfit
		case !l.calendarOf(h).line.peakIn(b.window(i)).Sub(room).min(size).floor().IsZero():
			if l.hasOverstayer(h) {
				return i, objection{format: "a member of an earlier booking is still there"}
			}
			return i, objection{format: "it has less room than is booked"}
		}
	}
	return 0, objection{}
}

func (l *Ledger) hasOverstayer(h *host) bool {
	for k := range l.membersOn(h) {
		if b := l.bookings[k.booking]; b != nil && k.index < b.Closed && len(b.Occurrences[k.index].Pieces) == 0 {
			return true
		}
	}
	return false
}

// BookingProspects returns a number that changes only when something has happened that could help a booking to move.
func (l *Ledger) BookingProspects() uint64 {
	latest := max(l.floor, l.rulesChanged, l.bookingsChanged)
	for _, z := range l.zones {
		latest = max(latest, z.gained)
	}
	return latest
}
