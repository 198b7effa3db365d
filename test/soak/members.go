package main

import (
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// This file judges bookings. Who is a member follows from what customers have asked, and never from the ledger.

// The rules about bookings.
const (
	RuleBooked  = "a booked server boots in its window"
	RuleConsent = "no server is ended without consent"
	RuleEnded   = "a member is ended within the turnover"
)

// Booked counts what has happened to bookings.
type Booked struct {
	New, Changes Asked
	// Covered counts the servers for which the books prove booked room, Ended those that we have
	// shelved or deleted, and Ignored those that got a host with a hint that must not count.
	Covered, Ended, Ignored int
}

func (b Booked) plus(o Booked) Booked {
	return Booked{b.New.plus(o.New), b.Changes.plus(o.Changes), b.Covered + o.Covered, b.Ended + o.Ended, b.Ignored + o.Ignored}
}

// member is a server that has named a running booking of its project and flavor.
type member struct {
	*booking
	server string
	window int
	// until is the end to which it has consented.
	until time.Time
	// sure is set if the booking had a place for it. The books cannot tell who won a race for the last one.
	sure bool
	// joinedAmidChange is set if it may have joined after the change that is under way.
	joinedAmidChange bool
	// hindered is set if Nova could not have ended it at some time since until, and overdue once the turnover has passed too.
	hindered, overdue bool
}

func (s *sim) flightsOf(server string) (n int64) {
	for _, f := range s.flights {
		if slices.Contains(f.op.ServerIDs(), server) {
			n++
		}
	}
	return n
}

// mostTaken bounds the pieces that a member may take: one, and another while something such as a move is under way.
func (s *sim) mostTaken(m *member) int64 {
	server, _ := s.cloud.Server(m.server)
	switch busy := s.flightsOf(m.server) > 0; {
	case server.Migration != "" || busy && server.Host != "" && server.Status != simcloud.StatusBuild:
		return 2
	case server.AllocatedOn != "" || busy:
		return 1
	}
	return 0
}

func (s *sim) hintCounts(f *flight) bool {
	return f.project == f.booking.project && f.size == f.booking.size && f.booking.running(s.clock.Now())
}

// hasPlaces reports whether a booking surely has a place for each server of a request, whatever else is under way.
func (s *sim) hasPlaces(f *flight) bool {
	b, now := f.booking, s.clock.Now()
	var taken int64
	var asking []string
	for _, other := range s.flights {
		if other.booking == b && other.count > 0 {
			taken, asking = taken+other.count, append(asking, other.op.ServerIDs()...)
		}
	}
	for _, m := range s.members {
		if m.booking == b && m.window == b.next(now) && !slices.Contains(asking, m.server) {
			taken += s.mostTaken(m)
		}
	}
	return s.hintCounts(f) && !b.changing && taken <= b.count && now.After(b.heldUntil)
}

// isUsedUp reports whether a booking surely has all its members.
func (s *sim) isUsedUp(b *booking) bool {
	var taken int64
	for _, m := range s.members {
		if m.booking == b && m.window == b.next(s.clock.Now()) && m.sure && s.isIdle(m.server) {
			taken++
		}
	}
	return !b.changing && taken >= b.count
}

func (s *sim) isIdle(id string) bool {
	server, _ := s.cloud.Server(id)
	return server.Status == simcloud.StatusActive && !server.Busy && s.flightsOf(id) == 0
}

// watchBooked is watchCovered for a request with a hint.
func (s *sim) watchBooked(f *flight, stage simcloud.Stage) func(refused bool) {
	b, changes := f.booking, f.booking.changes
	covered := s.hasPlaces(f) && b.doubt == nil
	return func(refused bool) {
		f.uncovered = f.uncovered || !covered || !s.hasPlaces(f) || b.doubt != nil || b.changes != changes || s.deleted(f)
		// Placement names its candidates once. A piece that has moved or been freed since may lie on none of them.
		if stage == simcloud.StageHook && refused && s.missesAHost(f, s.zones[0]) {
			f.uncovered = true
		}
		if refused && !f.uncovered {
			s.violate(RuleBooked, "%s asked for %d GiB in %s, which has %d places", f.project, f.size, b.id, b.count)
		}
	}
}

// watchConsent is called before a call to the hook, and what it returns after the call has given a host.
// Only the first call for each server of a create or an unshelve decides on its membership.
func (s *sim) watchConsent(f *flight, req *reservations.Request) func() {
	b := f.booking
	if b == nil || f.claims == f.count {
		return func() {}
	}
	changes, hadPlaces, wasUsedUp := b.changes, s.hasPlaces(f), s.isUsedUp(b)
	return func() {
		s.members = slices.DeleteFunc(s.members, func(m *member) bool { return m.server == req.Instance })
		unchanged := b.changes == changes
		if unchanged && (!s.hintCounts(f) || wasUsedUp && s.isUsedUp(b)) {
			s.result.Booked.Ignored++
			return
		}
		// A booking that was cancelled during the call has no next window, and its last has just ended.
		if i := min(b.next(s.clock.Now()), len(b.windows)-1); i >= 0 {
			s.members = append(s.members, &member{
				booking: b, server: req.Instance, window: i, until: b.windows[i].End,
				sure: unchanged && hadPlaces && s.hasPlaces(f), joinedAmidChange: b.changing,
			})
		}
	}
}

// changeConsents enters an accepted change of a running window. A later end needs nobody's word. An earlier
// one, or a smaller count, binds the members only if the change has said so.
func (s *sim) changeConsents(b *booking, window int, end time.Time, fewer int64, consents bool) {
	if consents && fewer > 0 {
		b.dismissals += fewer
	}
	for _, m := range s.members {
		if m.booking != b || m.window != window {
			continue
		}
		if consents || m.joinedAmidChange || end.After(m.until) {
			m.until = end
		}
		m.sure, m.joinedAmidChange = m.sure && (!consents || fewer <= 0), false
	}
}

// judgeEndings holds each new write to Nova against the consents.
func (s *sim) judgeEndings() {
	for _, w := range s.cloud.Writes()[s.judgedWrites:] {
		s.judgedWrites++
		i := slices.IndexFunc(s.members, func(m *member) bool { return m.server == w.Server })
		if i < 0 {
			s.violate(RuleConsent, "Nova was asked to %s %s, which is no member", w.Action, w.Server)
			return
		}
		server, _ := s.cloud.Server(w.Server)
		switch m := s.members[i]; {
		case w.Action != map[reservations.OnEnd]string{reservations.Shelve: "shelve", reservations.Delete: "forceDelete"}[s.onEnd()]:
			s.violate(RuleConsent, "Nova was asked to %s %s, where on_end is %s", w.Action, w.Server, s.onEnd())
		case !s.clock.Now().Before(m.until):
		case m.dismissals > 0:
			m.dismissals, m.until = m.dismissals-1, s.clock.Now()
		default:
			s.violate(RuleConsent, "Nova was asked to %s %s, which has %s left in %s", w.Action, w.Server, m.until.Sub(s.clock.Now()), m.id)
		}
		if server.Host == "" || server.Status == simcloud.StatusDeleted {
			s.result.Booked.Ended++
		}
	}
}

// watchBookings runs whenever time has passed.
func (s *sim) watchBookings() {
	now := s.clock.Now()
	for _, m := range s.members {
		if !now.Before(m.until) && !m.overdue {
			s.watchDue(m)
		}
	}
	s.members = slices.DeleteFunc(s.members, func(m *member) bool { return m.overdue && s.mostTaken(m) == 0 })
	s.bookings = slices.DeleteFunc(s.bookings, func(b *booking) bool { return b.next(now.Add(-turnover)) == len(b.windows) })
	// Once it has had time to notice a loss, what the ledger shows as accepted must boot.
	for _, b := range s.bookings {
		if b.doubt != nil && b.doubt.over && s.showsAccepted(b) {
			b.doubt = nil
		}
	}
}

// watchDue follows a member from its end to that of the turnover. If it is still there then, its owner deletes it.
func (s *sim) watchDue(m *member) {
	server, _ := s.cloud.Server(m.server)
	m.hindered = m.hindered || !s.isIdle(m.server)
	if m.overdue = s.clock.Now().Sub(m.until) >= turnover; !m.overdue || server.AllocatedOn == "" {
		return
	}
	if m.sure && !m.hindered {
		s.violate(RuleEnded, "%s of %s still runs on %s", m.server, m.id, server.Host)
	} else if m.hindered {
		s.lose(MemberStays, server.AllocatedOn, m.size)
		s.launchDelete(server)
	}
}

func (s *sim) showsAccepted(b *booking) (accepted bool) {
	s.view(func(l *reservations.Ledger) { accepted = l.RiskOfBooking(l.Booking(b.id)) == nil })
	return accepted
}

// bookedRoom is the least empty room that the bookings need: the most that is booked at one time, less what members may fill.
func (s *sim) bookedRoom() (room int64) {
	now := s.clock.Now()
	sound := slices.DeleteFunc(slices.Clone(s.bookings), func(b *booking) bool { return b.doubt != nil || b.changing })
	for _, starting := range sound {
		// The course's later windows are all alike, and no other booking reaches that far.
		for _, w := range starting.windows[starting.next(now):min(starting.next(now)+3, len(starting.windows))] {
			var load int64
			for _, b := range sound {
				if b.running(slices.MaxFunc([]time.Time{w.Start, now}, time.Time.Compare)) {
					load += b.size * b.count
				}
			}
			room = max(room, load)
		}
	}
	for _, m := range s.members {
		room -= m.size * s.mostTaken(m)
	}
	for _, f := range s.flights { // Its call may have joined, and not yet have returned.
		if f.booking != nil && f.running {
			room -= f.size
		}
	}
	return max(room, 0)
}

func (s *sim) checkAccepted(b *booking) {
	if missing := s.lacking(s.zones[0], (*owner).isWhole); s.judge(missing, inZone(s.zones[0])) {
		s.violate(RuleAccepted, "%s was accepted, after which the zone lacks %d GiB", b.id, missing)
	}
}
