package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
	_ "time/tzdata" // The container image has no zone files.

	"github.com/google/uuid"

	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

const (
	// startGrace is how far in the past a start may lie, so that "now" on the caller's clock is still good.
	startGrace = time.Minute
	// furthestBooking bounds how far ahead anything ends.
	furthestBooking = 10 * 366 * 24 * time.Hour
)

// CreateBooking makes a booking. Its ID is never the caller's choice: servers keep their hint
// for good, so a booking that took an old ID would have their consent without asking.
func (s *Service) CreateBooking(ctx context.Context, caller Caller, item openapi.NewBooking, dryRun bool) (shown openapi.Booking, err error) {
	if err := s.mayBook(caller); err != nil {
		return shown, err
	}
	if item.Project == "" && caller.Admin {
		return shown, Invalid("project", "give the project that the booking is for")
	}
	project, err := s.askedProject(ctx, caller, !caller.Admin, item.Project, item.Domain)
	if err != nil {
		return shown, err
	}
	id := uuid.NewString()
	err = s.changeBooking(ctx, caller, dryRun, func(tx *reservations.Tx, note noter) error {
		b, failure := lensOn(tx.Ledger).bookingOf(caller, project, item.Zone, item.Flavor)
		if failure != nil {
			return failure
		}
		b.ID, b.Name, b.Count, b.TimeZone = id, item.Name, item.Count, item.TimeZone
		times := 1
		if item.Repeat != nil {
			b.EveryDays, times = item.Repeat.EveryDays, item.Repeat.Times
		}
		start := cmp.Or(item.Start, tx.Now()).Truncate(time.Second)
		if start.Before(tx.Now().Add(-startGrace)) {
			return Invalid("start", "%s is in the past", start.Format(time.RFC3339))
		}
		b.Occurrences = []reservations.Occurrence{{Start: start.UTC()}}
		if err := schedule(b, 0, item.End, times, tx.Policy().Bookings.Turnover, tx.Now()); err != nil {
			return err
		}
		if err := tx.Book(b, reservations.BookOptions{SelfService: !caller.Admin}); err != nil {
			return bookingError(b, err)
		}
		note("booking.create", b.ID, b.Project, bookingTerms(b))
		shown = lensOn(tx.Ledger).booking(tx.Booking(id), caller, tx.Now())
		return nil
	})
	return shown, err
}

// UpdateBooking extends, shortens or resizes a booking.
func (s *Service) UpdateBooking(ctx context.Context, caller Caller, id string, u openapi.BookingUpdate, dryRun bool) (shown openapi.Booking, err error) {
	if err := s.mayBook(caller); err != nil {
		return shown, err
	}
	if u.Count == 0 && u.End.IsZero() && u.Times == 0 {
		return shown, Invalid("body", "give count, end or times")
	}
	err = s.changeBooking(ctx, caller, dryRun, func(tx *reservations.Tx, note noter) error {
		old, err := ownBooking(tx, caller, id)
		if err != nil {
			return err
		}
		next, times := old.Next(tx.Now()), cmp.Or(u.Times, len(old.Occurrences))
		switch {
		case isOver(old, tx.Now()):
			return conflict("booking %q has ended; make a new one", id)
		case u.Revision != 0 && u.Revision != old.Revision:
			return conflict("the booking is at revision %d, not %d", old.Revision, u.Revision).at("revision")
		case times > 1 && old.EveryDays == 0:
			return Invalid("times", "the booking does not repeat")
		case times <= next:
			return Invalid("times", "must be at least %d, since so many have begun or come next; to drop all the rest, cancel the booking", next+1)
		}
		b := old.Edit()
		b.Count = cmp.Or(u.Count, b.Count)
		if err := schedule(b, next, u.End, times, b.Turnover(), tx.Now()); err != nil {
			return err
		}
		if err := tx.Book(b, reservations.BookOptions{SelfService: !caller.Admin, EndServers: u.EndServers}); err != nil {
			return bookingError(b, err)
		}
		note("booking.update", id, b.Project, bookingTerms(b)+consent(u.EndServers))
		shown = lensOn(tx.Ledger).booking(tx.Booking(id), caller, tx.Now())
		return nil
	})
	return shown, err
}

// CancelBooking ends a booking now. It is safe to repeat.
func (s *Service) CancelBooking(ctx context.Context, caller Caller, id string, endServers bool) error {
	return s.changeBooking(ctx, caller, false, func(tx *reservations.Tx, note noter) error {
		b, err := ownBooking(tx, caller, id)
		if err != nil || isOver(b, tx.Now()) {
			return err
		}
		note("booking.cancel", id, b.Project, bookingTerms(b)+consent(endServers))
		return bookingError(b, tx.CancelBooking(id, endServers))
	})
}

// EndBookingServers is an operator's word that a booking's members whose time is up are to be ended.
func (s *Service) EndBookingServers(ctx context.Context, caller Caller, id string) (shown openapi.Booking, err error) {
	err = s.changeBooking(ctx, caller, false, func(tx *reservations.Tx, note noter) error {
		b, err := ownBooking(tx, caller, id)
		if err != nil {
			return err
		}
		if b.OnEnd == reservations.LeaveThem {
			return conflict("the booking's on_end is none, so its members have not consented to being ended here")
		}
		n := tx.ApproveEndings(id)
		if n == 0 {
			return conflict("booking %q has no member whose time is up", id)
		}
		note("booking.approve-end", id, b.Project, fmt.Sprintf("%s for %s", b.OnEnd, size.Count(n, "server")))
		shown = lensOn(tx.Ledger).booking(b, caller, tx.Now())
		return nil
	})
	if err == nil {
		_ = s.engine.Jobs().Trigger("endings")
	}
	return shown, err
}

// PauseEndings stops or resumes the ending of members.
func (s *Service) PauseEndings(ctx context.Context, caller Caller, pause bool) error {
	return s.changeBooking(ctx, caller, false, func(tx *reservations.Tx, note noter) error {
		switch old := tx.EndingPause(); {
		case pause:
			note("booking.pause", "", "", "")
			tx.PauseEndings("an operator has paused them")
			return tx.NeedFormat2("bookings")
		case old != nil:
			note("booking.resume", "", "", old.Reason)
			tx.PauseEndings("")
		}
		return nil
	})
}

// changeBooking does not acknowledge a change that a restart would lose: were that an extension, servers would be ended early.
func (s *Service) changeBooking(ctx context.Context, caller Caller, dryRun bool, decide func(*reservations.Tx, noter) error) error {
	err := s.change(ctx, caller, dryRun, decide)
	if err == nil && !dryRun && s.store.Embedded() && s.engine.DiskError() != nil {
		return Errorf(http.StatusServiceUnavailable, "the change is in force, but could not be saved, and a restart would undo it; slotkeeper status shows why")
	}
	return err
}

func (s *Service) mayBook(caller Caller) error {
	var selfService bool
	s.store.View(func(l *reservations.Ledger) { selfService = l.Policy().Bookings.SelfService })
	if !caller.Admin && !selfService {
		return Errorf(http.StatusForbidden, "only admins can book here, since the setting bookings.self_service is off")
	}
	return nil
}

// ownBooking returns a booking that the caller may change.
func ownBooking(tx *reservations.Tx, caller Caller, id string) (*reservations.Booking, error) {
	switch b := tx.Booking(id); {
	case b == nil || !caller.Admin && b.Project != caller.Project:
		return nil, notFound("booking", id)
	case !caller.Admin && !b.SelfService:
		return nil, Errorf(http.StatusForbidden, "an admin has made this booking, and only an admin can change it")
	default:
		return b, nil
	}
}

// bookingOf returns a booking that has a project, a zone and a flavor, and nothing else yet.
func (l lens) bookingOf(caller Caller, project novaclient.Project, zone, flavorName string) (*reservations.Booking, *Error) {
	if flavorName == "" {
		return nil, Invalid("flavor", "give a flavor")
	}
	if err := l.checkSeenBy(caller, "", flavorName); err != nil {
		return nil, err
	}
	_, flavor, err := findGroup(l.Ledger, "", flavorName)
	if err != nil {
		return nil, err
	}
	if err := l.MayUse(project.ID, *flavor); err != nil {
		return nil, Invalid("flavor", "%v", err)
	}
	if zones := l.Zones(); zone == "" && len(zones) == 1 {
		zone = zones[0]
	}
	return &reservations.Booking{
		Project: project.ID, ProjectName: project.Name, Domain: project.DomainID, DomainName: project.DomainName, Zone: zone, Flavor: *flavor,
	}, checkZone(l.Ledger, zone)
}

// schedule gives a booking so many occurrences in all. If there is an end, it is that of occurrence
// from, and the later ones follow it. In a time zone they keep their wall-clock times.
func schedule(b *reservations.Booking, from int, end time.Time, times int, turnover time.Duration, now time.Time) *Error {
	zone, err := time.LoadLocation(b.TimeZone)
	if err != nil || b.TimeZone == "Local" {
		return Invalid("time_zone", "%.60q is not the name of a time zone, such as Europe/Berlin", b.TimeZone)
	}
	timesField := "repeat.times"
	if b.Revision > 0 {
		timesField = "times"
	}
	switch {
	case times > reservations.MostOccurrences:
		return Invalid(timesField, "a booking may have at most %d occurrences", reservations.MostOccurrences)
	case b.Count*int64(times) > reservations.MostBookedServers:
		return Invalid("count", "a booking may have at most %d servers in all its occurrences together", reservations.MostBookedServers)
	}
	kept := min(times, len(b.Occurrences))
	b.Occurrences = append(b.Occurrences[:kept], make([]reservations.Occurrence, times-kept)...)
	endMoves := !end.IsZero()
	if endMoves {
		b.Occurrences[from].End = end.UTC().Truncate(time.Second)
	}
	first, base := b.Occurrences[0], b.Occurrences[from]
	switch {
	case !base.End.After(base.Start):
		return Invalid("end", "must be after the start, %s", base.Start.Format(time.RFC3339))
	case !base.End.After(now):
		return Invalid("end", "%s is in the past", base.End.Format(time.RFC3339))
	}
	for i := from + 1; i < times; i++ {
		o := &b.Occurrences[i]
		if i >= kept {
			o.Start = first.Start.In(zone).AddDate(0, 0, i*b.EveryDays).UTC()
		}
		if i >= kept || endMoves {
			if o.End = base.End.In(zone).AddDate(0, 0, (i-from)*b.EveryDays).UTC(); !o.End.After(o.Start) {
				o.End = o.Start.Add(base.End.Sub(base.Start)) // Its start lies in the hour that daylight saving skips.
			}
		}
		if b.Occurrences[i-1].End.Add(turnover).After(o.Start) {
			field := "repeat.every_days"
			if b.Revision > 0 {
				field = "end"
			}
			return Invalid(field, "occurrences %d and %d would overlap, with the turnover of %s between them", i, i+1, turnover)
		}
	}
	if b.Occurrences[times-1].End.Sub(now) > furthestBooking {
		return Invalid("end", "a booking must be over within ten years")
	}
	return nil
}

// bookingError words the ledger's refusals for the caller, and passes other errors on.
func bookingError(b *reservations.Booking, err error) error {
	if refusal, ok := errors.AsType[*reservations.BookingRefusal](err); ok {
		return conflict("%s", refusal.Reason).at(refusal.Field)
	}
	c, ok := errors.AsType[*reservations.Clash](err)
	if !ok {
		return err
	}
	failure := conflict("occurrence %d, from %s to %s, has room for %d of %s of flavor %s in %s", c.Occurrence+1,
		c.Start.Format(time.RFC3339), c.End.Format(time.RFC3339), c.Fits, size.Count(int(b.Count), "server"), b.Flavor.Name, b.Zone)
	if c.Failover {
		failure.Detail += ", beside what is kept for failover"
	}
	switch {
	case c.Cause != "":
		failure.Detail += "; " + c.Cause
	case !c.Next.IsZero():
		failure.Detail += "; the next window with room for all starts at " + c.Next.Format(time.RFC3339)
	case b.Revision == 1:
		failure.Detail += "; no later window has room for all"
	}
	failure.Clash = &openapi.Clash{Occurrence: c.Occurrence + 1, Start: c.Start, End: c.End, Fits: c.Fits, NextStart: c.Next}
	return failure
}

func bookingTerms(b *reservations.Booking) string {
	last := b.Occurrences[len(b.Occurrences)-1]
	return fmt.Sprintf("%s of %s in %s, %s from %s to %s, on_end %s", size.Count(int(b.Count), "server"), b.Flavor.Name, b.Zone,
		size.Count(len(b.Occurrences), "occurrence"), b.Occurrences[0].Start.Format(time.RFC3339), last.End.Format(time.RFC3339), b.OnEnd)
}

func consent(endServers bool) string {
	if endServers {
		return ", with end_servers"
	}
	return ""
}
