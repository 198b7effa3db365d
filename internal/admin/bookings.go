package admin

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// Bookings lists the bookings that the caller may see.
func (s *Service) Bookings(ctx context.Context, caller Caller, p openapi.ListBookingsParams) (list openapi.BookingList, err error) {
	project, err := s.scope(ctx, caller, p.Project, p.Domain)
	if err != nil {
		return list, err
	}
	now := s.clock.Now()
	inPeriod := func(o reservations.Occurrence) bool {
		return (p.Since == nil || o.End.After(*p.Since)) && (p.Until == nil || o.Start.Before(*p.Until))
	}
	err = s.read(ctx, func(l lens) error {
		all := slices.DeleteFunc(l.Bookings(project), func(b *reservations.Booking) bool {
			switch {
			case !matches(p.Zone, b.Zone) || !matches(p.Flavor, b.Flavor.Name) || !slices.ContainsFunc(b.Occurrences, inPeriod):
				return true
			case p.State != nil:
				state, _ := l.bookingState(b, now)
				return state != *p.State
			}
			return isOver(b, now) && len(l.Members(b.ID)) == 0 && !value(p.Ended)
		})
		items, next, err := page(all, paging{p.Limit, p.Cursor}, func(b *reservations.Booking) string {
			return joinKey(b.Occurrences[0].Start.Format(time.RFC3339), b.ID)
		})
		list = openapi.BookingList{Total: len(all), NextCursor: next, Items: mapped(items, func(b *reservations.Booking) openapi.Booking {
			return l.booking(b, caller, now)
		})}
		return err
	})
	return list, err
}

// Booking shows one booking. That of another project does not exist to a tenant.
func (s *Service) Booking(ctx context.Context, caller Caller, id string) (shown openapi.Booking, err error) {
	err = s.read(ctx, func(l lens) error {
		b := l.Booking(id)
		if b == nil || !caller.SeesAll && b.Project != caller.Project {
			return notFound("booking", id)
		}
		shown = l.booking(b, caller, s.clock.Now())
		return nil
	})
	return shown, err
}

func isOver(b *reservations.Booking, now time.Time) bool { return b.Next(now) == len(b.Occurrences) }

func (l lens) bookingState(b *reservations.Booking, now time.Time) (openapi.BookingState, *reservations.BookingRisk) {
	if isOver(b, now) {
		return openapi.BookingStateEnded, nil
	}
	if risk := l.RiskOfBooking(b); risk != nil {
		return openapi.BookingStateDegraded, risk
	}
	return openapi.BookingStateAccepted, nil
}

func (l lens) booking(b *reservations.Booking, caller Caller, now time.Time) openapi.Booking {
	shown := openapi.Booking{
		ID: b.ID, Name: b.Name, Project: b.Project, ProjectName: b.ProjectName, Zone: b.Zone, Flavor: b.Flavor.Name, Count: b.Count,
		Start: b.Occurrences[0].Start, End: b.Occurrences[0].End, TimeZone: b.TimeZone, OnEnd: string(b.OnEnd), TurnoverSeconds: b.TurnoverSeconds,
		Cancelled: b.Cancelled, SelfService: b.SelfService, Hint: "booking=" + b.ID, Caveats: l.BookingCaveats(b),
		Revision: b.Revision, Created: b.Created, Updated: b.Updated, Occurrences: []openapi.Occurrence{},
	}
	if b.EveryDays > 0 {
		shown.Repeat = &openapi.Repeat{EveryDays: b.EveryDays, Times: len(b.Occurrences)}
	}
	for _, o := range b.Occurrences {
		if o.Start.Before(o.End) { // Those that were cancelled have no length.
			shown.Occurrences = append(shown.Occurrences, openapi.Occurrence{Start: o.Start, End: o.End})
		}
	}
	if next, running := b.Running(now); next < len(b.Occurrences) {
		shown.Running, shown.NextStart, shown.NextEnd = running, b.Occurrences[next].Start, b.Occurrences[next].End
		if caller.SeesAll {
			for _, id := range slices.Sorted(maps.Keys(b.Occurrences[next].Pieces)) {
				shown.Hosts = append(shown.Hosts, openapi.BookedHost{Host: l.hostName(id), Count: b.Occurrences[next].Pieces[id]})
			}
		}
	}
	var risk *reservations.BookingRisk
	switch shown.State, risk = l.bookingState(b, now); {
	case risk != nil && risk.Host != "" && caller.SeesAll:
		shown.Reason = risk.Reason + " (" + l.hostName(risk.Host) + ")"
	case risk != nil:
		shown.Reason = risk.Reason
	case b.Cancelled:
		shown.Reason = "it was cancelled"
	case shown.State == openapi.BookingStateEnded:
		shown.Reason = "its last occurrence is over"
	default:
		shown.Reason = "room is kept for every occurrence"
	}
	shown.Members = mapped(l.Members(b.ID), func(m *reservations.Member) openapi.BookingMember { return l.member(m, caller, now) })
	return shown
}

func (l lens) member(m *reservations.Member, caller Caller, now time.Time) openapi.BookingMember {
	shown := openapi.BookingMember{Instance: m.Instance, Joined: m.Joined, Due: l.DueAt(m, now), Overstays: l.Overstays(m, now)}
	if s := l.Server(m.Instance); s != nil {
		shown.Name, shown.Status = s.Name, s.Status
	}
	if shown.Due.IsZero() {
		return shown
	}
	switch _, err := l.MayEnd(m.Instance, now); {
	case !caller.SeesAll && m.Obstacle != "": // An error may name Nova's address.
		shown.Obstacle = "it could not be ended; the operator can see why"
	case !caller.SeesAll && err != nil && l.EndingPause() != nil:
		shown.Obstacle = "endings are paused; " + l.pauseFor(caller)
	case err != nil && m.Obstacle != "":
		shown.Obstacle = err.Error() + "; at the last attempt: " + m.Obstacle
	case err != nil:
		shown.Obstacle = err.Error()
	default:
		shown.Obstacle = m.Obstacle
	}
	return shown
}
