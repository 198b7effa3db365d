package admin

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

const (
	defaultWindows = 5
	mostPeriods    = 750 // A month of hours.
)

// Availability finds the earliest windows in which servers could be booked, in one zone or in any.
func (s *Service) Availability(ctx context.Context, caller Caller, p openapi.GetAvailabilityParams) (list openapi.Availability, err error) {
	length, failure := parseLength("duration", p.Duration)
	if failure != nil {
		return list, failure
	}
	project, err := s.askedProject(ctx, caller, !caller.SeesAll, value(p.Project), value(p.Domain))
	if err != nil {
		return list, err
	}
	from, most := s.clock.Now().Truncate(time.Second), cmp.Or(value(p.Limit), defaultWindows)
	if value(p.Since).After(from) {
		from = *p.Since
	}
	list.Items = []openapi.BookingWindow{}
	err = s.read(ctx, func(l lens) error {
		zones := l.Zones()
		if value(p.Zone) != "" {
			zones = []string{*p.Zone}
		}
		for _, zone := range zones {
			b, err := l.bookingOf(caller, project, zone, p.Flavor)
			if err != nil {
				return err
			}
			b.Count = cmp.Or(value(p.Count), 1)
			for _, o := range l.Openings(b, length, from, most) {
				list.Items = append(list.Items, openapi.BookingWindow{Zone: zone, Start: o.Start, End: o.Start.Add(length), LatestStart: o.LatestStart})
			}
		}
		return nil
	})
	slices.SortStableFunc(list.Items, func(a, b openapi.BookingWindow) int { return a.Start.Compare(b.Start) })
	list.Items = list.Items[:min(len(list.Items), most)]
	return list, err
}

// BookingCalendar says, period by period, how many servers of a flavor are booked and how many more could be.
func (s *Service) BookingCalendar(ctx context.Context, caller Caller, p openapi.GetBookingCalendarParams) (calendar openapi.BookingCalendar, err error) {
	step, failure := parseLength("step", cmp.Or(value(p.Step), "1h"))
	if failure != nil {
		return calendar, failure
	}
	now := s.clock.Now()
	since := cmp.Or(value(p.Since), now.Truncate(time.Hour)).UTC().Truncate(time.Second)
	until := cmp.Or(value(p.Until), since.AddDate(0, 0, 7))
	switch {
	case !until.After(since):
		return calendar, Invalid("until", "must be after since")
	case until.Sub(since)/step > mostPeriods:
		return calendar, Invalid("step", "gives more than %d periods; take a longer step or an earlier until", mostPeriods)
	case until.Sub(now) > furthestBooking || now.Sub(since) > furthestBooking:
		return calendar, Invalid("since", "since and until must be within ten years of today")
	}
	times := []time.Time{since}
	for at := since; at.Before(until); times = append(times, at) {
		at = at.Add(step)
	}
	project, err := s.askedProject(ctx, caller, !caller.SeesAll, value(p.Project), value(p.Domain))
	if err != nil {
		return calendar, err
	}
	err = s.read(ctx, func(l lens) error {
		b, err := l.bookingOf(caller, project, value(p.Zone), p.Flavor)
		if err != nil {
			return err
		}
		alike := slices.DeleteFunc(l.Bookings(project.ID), func(other *reservations.Booking) bool {
			return other.Zone != b.Zone || other.Flavor.Name != b.Flavor.Name
		})
		booked, free := reservations.BookedServers(alike, times), l.Bookable(b, times)
		calendar = openapi.BookingCalendar{Zone: b.Zone, Flavor: b.Flavor.Name}
		for i := range booked {
			if !times[i+1].After(now) {
				free[i] = 0
			}
			calendar.Items = append(calendar.Items, openapi.CalendarPeriod{Start: times[i], End: times[i+1], Booked: booked[i], Free: free[i]})
		}
		return nil
	})
	return calendar, err
}

// BookingOptions says what the caller can book, and under which rules.
func (s *Service) BookingOptions(ctx context.Context, caller Caller) (o openapi.BookingOptions, err error) {
	err = s.read(ctx, func(l lens) error {
		p := &l.Policy().Bookings
		o = openapi.BookingOptions{
			Enabled: p.OnEnd != "", OnEnd: string(p.OnEnd), TurnoverSeconds: int64(p.Turnover.Seconds()), SelfService: p.SelfService,
			MayBook: p.OnEnd != "" && (caller.Admin || caller.Member && p.SelfService), Zones: orEmpty(l.Zones()), Flavors: []string{},
		}
		for _, g := range l.Groups() {
			for _, f := range g.Flavors {
				usable := caller.SeesAll || l.MayUse(caller.Project, f) == nil && (!p.SelfService || p.AllowsFlavor(f.Name))
				if usable && (p.OnEnd != reservations.Shelve || !f.LosesDataInShelving()) {
					o.Flavors = append(o.Flavors, f.Name)
				}
			}
		}
		slices.Sort(o.Flavors)
		if p.SelfService {
			o.Limits = &openapi.BookingLimits{
				MinLengthSeconds: int64(p.MinLength.Seconds()), MaxLengthSeconds: int64(p.MaxLength.Seconds()), MaxAheadSeconds: int64(p.MaxAhead.Seconds()),
				MaxPeakMib: p.MaxPeakMB, MaxGibHours: p.MaxGiBHours, MaxShare: p.MaxShare,
			}
		}
		o.Paused = l.pauseFor(caller)
		return nil
	})
	return o, err
}

// parseLength reads a length of time such as 90m, 3h, 7d or 1d12h.
func parseLength(field, text string) (time.Duration, *Error) {
	var (
		days int64
		rest time.Duration
		err  error
	)
	clock := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if before, after, found := strings.Cut(clock, "d"); found {
		days, err = strconv.ParseInt(before, 10, 16)
		clock = cmp.Or(after, "0")
	}
	if err == nil {
		rest, err = time.ParseDuration(clock)
	}
	length := (time.Duration(days)*24*time.Hour + min(rest, 2*furthestBooking)).Truncate(time.Second)
	if err != nil || days < 0 || rest < 0 || length <= 0 || length > furthestBooking {
		return 0, Invalid(field, "%.40q is not a length of time such as 90m, 3h or 7d, from a second to ten years", text)
	}
	return length, nil
}
