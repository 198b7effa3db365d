package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// This file makes, changes and uses the bookings of the profile Bookings, whose world has one zone.
// Windows last seconds, so that a short run sees many of them begin and end.

// turnover leaves time for a takeover after a crash, and for the calm that the new leader waits for.
const turnover = 25 * time.Second

// bookers have no commitments, so all their room on a full cloud is booked room.
var bookers = []string{"booker-1", "booker-2"}

// calendar is the books' part for bookings.
type calendar struct {
	// bookings has those that are not over, or have only just ended.
	bookings []*booking
	// hints has the booking that each server named when it was created.
	hints map[string]*booking
	// members has the servers that may be members. Nobody else may be ended.
	members      []*member
	judgedWrites int
}

// booking is what a customer was told.
type booking struct {
	id, project string
	size, count int64
	windows     []reservations.Occurrence
	servers     []string

	// changing is set while a change is under way, and changes counts those that have ended.
	changing bool
	changes  int
	// dismissals is how many members a smaller count lets us end early.
	dismissals int64
	// doubt, if set, is why it may rightly lack room. Until heldUntil, a failed request may have left a hold in it.
	doubt     *excuse
	heldUntil time.Time
}

// next returns the window that is running or comes next, or the number of windows.
func (b *booking) next(now time.Time) int {
	if i := slices.IndexFunc(b.windows, func(w reservations.Occurrence) bool { return now.Before(w.End) }); i >= 0 {
		return i
	}
	return len(b.windows)
}

func (b *booking) running(now time.Time) bool {
	i := b.next(now)
	return i < len(b.windows) && !now.Before(b.windows[i].Start)
}

func (s *sim) onEnd() reservations.OnEnd {
	return []reservations.OnEnd{reservations.Shelve, reservations.Delete}[s.Seed%2]
}

func (s *sim) allowBookings(p *reservations.Policy) {
	if s.Profile == Bookings {
		p.Bookings.OnEnd, p.Bookings.Turnover = s.onEnd(), turnover
	}
}

func (s *sim) seconds(least, most int) time.Duration {
	return time.Duration(least+s.rng.IntN(most-least+1)) * time.Second
}

// bookCourse books before the cloud is full. Later bookings find little room but that between the course's windows.
func (s *sim) bookCourse() {
	if s.Profile == Bookings {
		s.hints = map[string]*booking{}
		for _, project := range bookers {
			s.cloud.AddProject(simcloud.Project{ID: project})
		}
		s.book(&booking{project: bookers[0], size: 64, count: 6}, 20*time.Second, 15*time.Second, 3*time.Minute, reservations.MostOccurrences)
	}
}

func (s *sim) useBookings() {
	now := s.clock.Now()
	live := slices.DeleteFunc(slices.Clone(s.bookings), func(b *booking) bool { return b.next(now) == len(b.windows) })
	running := slices.DeleteFunc(slices.Clone(live), func(b *booking) bool { return !b.running(now) })
	switch n := s.rng.IntN(100); {
	case n < 15 || len(live) == 0:
		b := &booking{project: pick(s, bookers), size: pick(s, []int64{16, 16, 32, 64}), count: 1 + s.rng.Int64N(5)}
		s.book(b, s.seconds(0, 60), s.seconds(10, 30), 90*time.Second, pick(s, []int{1, 1, 2}))
	case n < 20:
		s.changeBooking(pick(s, live))
	case n < 30:
		s.bootInto(pick(s, s.bookings))
	case len(running) == 0:
	case n < 36:
		s.changeBooking(pick(s, running))
	default:
		s.bootInto(pick(s, running))
	}
}

// decideBooking reports whether a change was accepted.
func (s *sim) decideBooking(counts *Asked, decide func(*reservations.Tx) error) bool {
	var err error
	r := s.pickReplica()
	s.result.Operations++
	s.on(r, func() { err = r.engine.Commit(s.ctx, false, decide) })
	_, clashed := errors.AsType[*reservations.Clash](err)
	if _, refused := errors.AsType[*reservations.BookingRefusal](err); !clashed && !refused {
		s.must(err)
	}
	counts.add(1, err != nil)
	return err == nil
}

func (s *sim) book(b *booking, in, length, every time.Duration, times int) {
	b.id = fmt.Sprint("booking-", s.result.Operations)
	for i := range times {
		start := s.clock.Now().Truncate(time.Second).Add(in + time.Duration(i)*every)
		b.windows = append(b.windows, reservations.Occurrence{Start: start, End: start.Add(length)})
	}
	accepted := s.decideBooking(&s.result.Booked.New, func(tx *reservations.Tx) error {
		return tx.Book(&reservations.Booking{
			ID: b.id, Project: b.project, Zone: s.zones[0], Count: b.count, Occurrences: slices.Clone(b.windows),
			Flavor: reservations.Flavor{Name: mixed.flavor(b.size), MemoryMB: b.size * gib, VCPUs: b.size / 4, RootGB: rootGB},
		}, reservations.BookOptions{})
	})
	if !accepted {
		return
	}
	for _, e := range s.excuses { // It may have been given room whose loss the ledger has yet to see.
		if e.owner == nil {
			b.doubt = e
		}
	}
	s.bookings = append(s.bookings, b)
	s.checkAccepted(b)
}

// changeBooking moves the next end, changes the count or cancels. Half the time it consents to what that does to members.
func (s *sim) changeBooking(b *booking) {
	if b.changing {
		return
	}
	now := s.clock.Now()
	i, count, windows := b.next(now), b.count, slices.Clone(b.windows)
	consents, cancels, isCourse := s.chance(0.5), false, len(windows) == reservations.MostOccurrences
	switch w, n := &windows[i], s.rng.IntN(10); {
	case n < 3:
		w.End = w.End.Add(s.seconds(1, 10))
	case n < 6:
		w.End = w.End.Add(-s.seconds(1, 10))
	case n < 9 || isCourse:
		count += pick(s, []int64{-1, 1})
	default:
		cancels = true
		if windows = windows[:i]; b.running(now) {
			windows = append(windows, reservations.Occurrence{Start: w.Start, End: now.Truncate(time.Second)})
		}
	}
	if !cancels && !isValid(windows[i:], now) || count < 1 || isCourse && count < 5 {
		return
	}

	b.changing = true
	accepted := s.decideBooking(&s.result.Booked.Changes, func(tx *reservations.Tx) error {
		if tx.Booking(b.id) == nil { // The mirror may be behind, and the store then has this decided again.
			return fmt.Errorf("%s is lost", b.id)
		}
		if cancels {
			return tx.CancelBooking(b.id, consents)
		}
		next := tx.Booking(b.id).Edit()
		next.Count, next.Occurrences[i].End = count, windows[i].End
		return tx.Book(next, reservations.BookOptions{EndServers: consents})
	})
	b.changing, b.changes = false, b.changes+1
	if !accepted {
		return
	}
	grows := !cancels && (count > b.count || windows[i].End.After(b.windows[i].End))
	if b.running(now) {
		s.changeConsents(b, i, windows[i].End, b.count-count, consents)
	}
	if b.count, b.windows = count, windows; grows {
		s.checkAccepted(b)
	}
}

// isValid reports whether the API would take the first of some windows.
func isValid(windows []reservations.Occurrence, now time.Time) bool {
	w := windows[0]
	return w.End.After(w.Start) && w.End.After(now) && (len(windows) == 1 || !w.End.Add(turnover).After(windows[1].Start))
}

// bootInto creates or unshelves servers with a booking's hint. Some are another project's or of
// another flavor, and some are the booking's in all but the hint.
func (s *sim) bootInto(b *booking) {
	spec := simcloud.CreateSpec{Project: b.project, Flavor: mixed.flavor(b.size), Count: 1, Booking: b.id}
	switch n := s.rng.IntN(20); {
	case n == 0:
		spec.Project = pick(s, strangers)
	case n == 1:
		spec.Flavor = mixed.flavor(pick(s, []int64{16, 32}))
	case n == 2:
		spec.Booking = ""
	case n == 3:
		spec.Count = 2
	case n < 10:
		for _, id := range b.servers {
			if server, _ := s.cloud.Server(id); server.Status == simcloud.StatusShelved && !server.Busy {
				s.unshelve(server)
				return
			}
		}
	}
	op := s.cloud.StartCreate(spec)
	if spec.Booking != "" {
		for _, id := range op.ServerIDs() {
			s.hints[id], b.servers = b, append(b.servers, id)
		}
	}
	_, size := parseFlavor(spec.Flavor)
	s.launch(&flight{op: op, project: spec.Project, size: size, count: int64(spec.Count)})
}
