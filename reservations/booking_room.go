package reservations

import (
	"cmp"
	"maps"
	"slices"
)

// Other servers have no end, so a host must keep from today on the peak of all windows that are booked
// on it. Members that run there count within that peak, and the rest of it is empty room. That room is
// a record of its own, which adds to the host's sum of slots. So the hook, the planner and the store's
// scripts all guard it as they guard a slot, without knowing about bookings.

// BookedRoom is the empty room that a host keeps for its bookings.
type BookedRoom struct {
	Host  string    `json:"host"`
	Size  Resources `json:"size"`
	Extra Extra     `json:"extra,omitzero"`
	// Lack and LackExtra are what it should keep besides, and does not have.
	Lack      Resources `json:"lack,omitzero"`
	LackExtra Extra     `json:"lack_extra,omitzero"`
}

// Key implements Record.
func (r *BookedRoom) Key() string { return key("booked", r.Host) }

// calendar is a host's part of the bookings.
type calendar struct {
	bookings map[string]*Booking
	kept     *BookedRoom

	// These are worked out on demand, and hold for one flavorVersion.
	version uint64
	line    timeline
	// peak is that of all bookings, and selfServicePeak that of those which projects have made themselves.
	peak, selfServicePeak space
	// suitsAll is set if Nova would put the servers of all the bookings here.
	suitsAll bool
}

// booked is the empty room that the host keeps for bookings.
func (h *host) booked() space {
	if h.calendar == nil || h.calendar.kept == nil {
		return space{}
	}
	return space{h.calendar.kept.Size, h.calendar.kept.Extra}
}

func (h *host) bookedLack() space {
	if h.calendar == nil || h.calendar.kept == nil {
		return space{}
	}
	return space{h.calendar.kept.Lack, h.calendar.kept.LackExtra}
}

func (l *Ledger) editCalendar(hostID string, edit func(*calendar)) {
	h := l.touchHost(hostID)
	if h.calendar == nil {
		h.calendar, l.calendars[h] = &calendar{bookings: map[string]*Booking{}}, struct{}{}
	}
	if edit(h.calendar); len(h.calendar.bookings) == 0 && h.calendar.kept == nil {
		h.calendar = nil
		delete(l.calendars, h)
	}
	if l.tx != nil {
		// A peak is no sum: two changes that each leave it as it is may raise it together.
		l.tx.restOn(key("booked", hostID))
	}
}

func (l *Ledger) swapBookedRoom(r *BookedRoom, remove bool) (old *BookedRoom) {
	h := l.host(r.Host)
	before := h.booked()
	l.editCalendar(r.Host, func(c *calendar) { old, c.kept = c.kept, unless(remove, r) })
	h.slotted = h.slotted.Sub(before).Add(h.booked())
	return old
}

// calendarOf returns a host's calendar with all that follows from it, or an empty one.
func (l *Ledger) calendarOf(h *host) *calendar {
	c := h.calendar
	if c == nil {
		return &calendar{suitsAll: true}
	}
	if c.version != l.flavorVersion {
		c.line = l.timelineOf(h, func(*Booking) bool { return true })
		c.peak, c.selfServicePeak = c.line.peak(), l.timelineOf(h, func(b *Booking) bool { return b.SelfService }).peak()
		c.version, c.suitsAll = l.flavorVersion, l.suitsItsBookings(h)
	}
	return c
}

func (l *Ledger) timelineOf(h *host, counts func(*Booking) bool) timeline {
	var t timelineBuilder
	for _, b := range h.calendar.bookings {
		if !counts(b) {
			continue
		}
		size := h.pieceOf(b, l.bookedNeed(b))
		for i, o := range b.Occurrences {
			if n := o.Pieces[h.id]; n > 0 {
				t.add(b.window(i), size.times(n))
			}
		}
	}
	return t.build()
}

func (l *Ledger) suitsItsBookings(h *host) bool {
	seen := map[[3]string]bool{}
	for _, b := range h.calendar.bookings {
		if kind := [3]string{b.Project, b.Zone, b.Flavor.Name}; !seen[kind] {
			if seen[kind] = true; l.hostRuleOf(b).unsuited(h) != (objection{}) {
				return false
			}
		}
	}
	return true
}

// occurrenceKey names one occurrence of a booking.
type occurrenceKey struct {
	booking string
	index   int
}

// membersOn returns the room that each member has on a host, by occurrence.
func (l *Ledger) membersOn(h *host) (rooms map[occurrenceKey][]space) {
	if len(l.members) == 0 {
		return nil
	}
	add := func(instance string, room space) {
		if m := l.members[instance]; m != nil {
			if rooms == nil {
				rooms = map[occurrenceKey][]space{}
			}
			k := occurrenceKey{m.Booking, m.Occurrence}
			rooms[k] = append(rooms[k], room)
		}
	}
	for _, a := range h.allocations {
		add(a.Instance(), a.space())
	}
	for _, hold := range h.unclaimed {
		add(hold.Instance, hold.space())
	}
	return rooms
}

// inUseByMembers is the part of a host's peak that members fill. One that has no piece here, or has
// outstayed it, is like any other server: we do not know when it will end.
func (l *Ledger) inUseByMembers(h *host) (sum space) {
	if h.calendar == nil {
		return sum
	}
	for k, rooms := range l.membersOn(h) {
		b := h.calendar.bookings[k.booking]
		if b == nil || k.index >= len(b.Occurrences) {
			continue
		}
		var used space
		size := h.pieceOf(b, l.bookedNeed(b))
		for _, room := range rooms {
			used = used.Add(room.min(size))
		}
		sum = sum.Add(used.min(size.times(b.Occurrences[k.index].Pieces[h.id])))
	}
	return sum
}

// wantedForBookings is the empty room that a host should keep.
func (l *Ledger) wantedForBookings(h *host) space {
	return l.calendarOf(h).peak.Sub(l.inUseByMembers(h)).floor()
}

// settleBooked brings the booked room of the hosts that a decision has touched up to date. settle calls it
// twice. Before the pools' turn, bookings take back what their own members have freed, and give way on a host
// that is overfull: most have time to move. After the pools have kept their own, bookings make up for what they lack.
func (tx *Tx) settleBooked(makeUp bool) {
	if len(tx.calendars) == 0 {
		return
	}
	var hosts []*host
	for h := range tx.touched.hosts {
		if h.calendar != nil {
			hosts = append(hosts, h)
		}
	}
	slices.SortFunc(hosts, compareHosts)
	for _, h := range hosts {
		wanted, had := tx.wantedForBookings(h), h.booked()
		available := h.free().Add(had)
		// Room that is spare for failover gives way first, since the promise outranks the protection.
		size := wanted.min(had.max(wanted.Sub(h.bookedLack()))).min(available.Add(h.spare.total())).floor()
		if makeUp {
			size = size.max(wanted.min(available))
		}
		lack := wanted.Sub(size)
		switch old := h.calendar.kept; {
		case size == had && lack == h.bookedLack():
		case wanted.IsZero():
			tx.remove(old)
		default:
			tx.put(&BookedRoom{h.id, size.Resources, size.extra, lack.Resources, lack.extra})
		}
		if !had.Fits(size) {
			tx.vacated = append(tx.vacated, h)
		}
	}
	tx.yieldSpare()
}

// BookedOn returns the empty room that a host keeps for bookings. It is part of the host's sum of slots.
func (l *Ledger) BookedOn(hostID string) (Resources, Extra) {
	if h := l.hosts[hostID]; h != nil {
		return h.booked().Resources, h.booked().extra
	}
	return Resources{}, Extra{}
}

// BookingsOn returns the bookings that have a piece on a host, the newest first.
func (l *Ledger) BookingsOn(hostID string) []*Booking {
	h := l.hosts[hostID]
	if h == nil || h.calendar == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(h.calendar.bookings), func(a, b *Booking) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
	})
}
