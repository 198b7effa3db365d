package admin

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine/accounts"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// period resolves the time that a report covers. It ends now at the latest.
func period(since, until *time.Time, usualSince, now time.Time) (accounts.Period, error) {
	p := accounts.Period{Since: stored(cmp.Or(value(since), usualSince)), Until: now}
	switch {
	case since == nil && until != nil:
		return p, Invalid("since", "is missing; give it together with until")
	case p.Since.After(now):
		return p, Invalid("since", "is in the future")
	case until != nil && until.Before(*since):
		return p, Invalid("until", "is before since")
	case until != nil && until.Before(now):
		p.Until = stored(*until)
	}
	return p, nil
}

// kept cuts a period to the days that the accounts still have.
func kept(p accounts.Period, now time.Time) accounts.Period {
	if oldest := now.Add(-accounts.Kept).Truncate(24 * time.Hour); p.Since.Before(oldest) {
		p.Since = slices.MinFunc([]time.Time{oldest, p.Until}, time.Time.Compare)
	}
	return p
}

// UsageReport sums what was committed, used, idle and short, for each pool and booking that the caller may see.
func (s *Service) UsageReport(ctx context.Context, caller Caller, p openapi.GetUsageReportParams) (report openapi.UsageReport, err error) {
	now := stored(s.clock.Now())
	asked, err := period(p.Since, p.Until, time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC), now)
	if err != nil {
		return report, err
	}
	project, err := s.scope(ctx, caller, p.Project, p.Domain)
	if err != nil {
		return report, err
	}
	known := kept(asked, now)
	sums, err := s.engine.Accounts().Report(ctx, now, known, project)
	if err != nil {
		return report, err
	}
	if known.Since.After(asked.Since) {
		if len(sums.Unmeasured) == 0 || sums.Unmeasured[0].Since.After(known.Since) {
			sums.Unmeasured = slices.Insert(sums.Unmeasured, 0, accounts.Period{Until: known.Since})
		}
		sums.Unmeasured[0].Since = asked.Since
	}

	report = openapi.UsageReport{Since: asked.Since, Until: asked.Until, Unmeasured: []openapi.Period{}}
	var unmeasured time.Duration
	for _, gap := range sums.Unmeasured {
		report.Unmeasured, unmeasured = append(report.Unmeasured, openapi.Period{Since: gap.Since, Until: gap.Until}), unmeasured+gap.Until.Sub(gap.Since)
	}
	report.UnmeasuredHours, report.MeasuredHours = rounded(unmeasured.Hours()), rounded((asked.Until.Sub(asked.Since) - unmeasured).Hours())
	items, pools := itemsOf(sums.Totals)
	report.Items = items
	return report, s.read(ctx, func(l lens) error {
		for i := range items {
			if items[i].Booking == "" {
				items[i].Commitments = l.billed(caller, pools[i], asked)
			}
		}
		return nil
	})
}

// billed returns the commitments that a pool had in force in a period.
func (l lens) billed(caller Caller, pool reservations.PoolKey, in accounts.Period) (list []openapi.BilledCommitment) {
	var certain, possible []*reservations.Commitment
	for _, c := range l.CommitmentsOf(pool.Project) {
		live := c.Status.Live()
		switch {
		case c.PoolKey != pool || !c.Created.Before(in.Until) || live && !c.Status.Holds() || !live && !endOf(c).After(in.Since):
		case c.Status == reservations.Guaranteed || c.Start.Before(in.Until) && (live || endOf(c).After(c.Start)):
			certain = append(certain, c)
		default:
			possible = append(possible, c)
		}
	}
	// Once a commitment has started or ended, its record no longer says whether it was guaranteed
	// before. If nothing else explains the pool's hours, it was.
	if len(certain) == 0 {
		certain = possible
	}
	for _, c := range certain {
		if list = append(list, openapi.BilledCommitment{ID: c.ID}); caller.SeesAll {
			list[len(list)-1].Labels = l.labelsOf(c.ID)
		}
	}
	return list
}

// rounded drops the noise that adding up floats leaves.
func rounded(hours float64) float64 { return math.Round(hours*1e6) / 1e6 }

// hoursOf returns an account's figures in a unit.
func hoursOf(l accounts.Level, unit float64) (committed, used, idle, short float64) {
	committed, used = rounded(l[accounts.Committed]/unit), rounded(l[accounts.Used]/unit)
	return committed, used, max(rounded(committed-used), 0), rounded(l[accounts.Short] / unit)
}

// itemsOf puts the resources of each pool or booking into one item. It also returns the pool of each.
func itemsOf(totals map[accounts.Account]accounts.Total) (items []openapi.UsageReportItem, pools []reservations.PoolKey) {
	order := func(a, b accounts.Account) int {
		return cmp.Or(a.Compare(b.PoolKey), cmp.Compare(a.Booking, b.Booking), cmp.Compare(a.Resource, b.Resource))
	}
	items = []openapi.UsageReportItem{}
	var previous accounts.Account
	for _, a := range slices.SortedFunc(maps.Keys(totals), order) {
		total := totals[a]
		if a.PoolKey != previous.PoolKey || a.Booking != previous.Booking {
			items = append(items, openapi.UsageReportItem{
				Project: a.Project, ProjectName: total.ProjectName, DomainName: total.DomainName, Group: a.Group, Zone: a.Zone,
				Terms: a.Terms.String(), Booking: a.Booking,
			})
			pools = append(pools, a.PoolKey)
		}
		previous = a
		switch item := &items[len(items)-1]; a.Resource {
		case reservations.RAM.String():
			item.CommittedGibHours, item.UsedGibHours, item.IdleGibHours, item.ShortGibHours = hoursOf(total.Hours, 1024)
		case reservations.Cores.String():
			item.CommittedCoreHours, item.UsedCoreHours, item.IdleCoreHours, item.ShortCoreHours = hoursOf(total.Hours, 1)
		default:
			device := openapi.DeviceHours{Class: a.Resource}
			device.CommittedHours, device.UsedHours, device.IdleHours, device.ShortHours = hoursOf(total.Hours, 1)
			item.Devices = append(item.Devices, device)
		}
	}
	return items, pools
}

// mostPoints is about what a chart can show. Only a series of more days than that has more.
const mostPoints = 200

var seriesSteps = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour}

// UsageSeries shows each zone's capacity and commitments over time, and when it runs out.
func (s *Service) UsageSeries(ctx context.Context, p openapi.GetUsageSeriesParams) (series openapi.UsageSeries, err error) {
	now := stored(s.clock.Now())
	in, err := period(p.Since, p.Until, now.AddDate(0, 0, -30), now)
	if err != nil {
		return series, err
	}
	in = kept(in, now)
	step := seriesSteps[0]
	for _, longer := range seriesSteps[1:] {
		if in.Until.Sub(in.Since) > mostPoints*step {
			step = longer
		}
	}
	points, err := s.engine.Accounts().Series(ctx, now, in, step)
	series = openapi.UsageSeries{Since: in.Since, Until: in.Until, StepSeconds: int(step.Seconds()), Items: []openapi.ZoneSeries{}}
	for a, ram := range points {
		if a.Resource == reservations.RAM.String() && matches(p.Zone, a.Zone) {
			a.Resource = reservations.Cores.String()
			series.Items = append(series.Items, zoneSeries(a.Zone, ram, points[a]))
		}
	}
	slices.SortFunc(series.Items, func(a, b openapi.ZoneSeries) int { return cmp.Compare(a.Zone, b.Zone) })
	return series, err
}

// zoneSeries joins a zone's two accounts, which are always measured together.
func zoneSeries(zone string, ram, cores []accounts.Point) openapi.ZoneSeries {
	z := openapi.ZoneSeries{Zone: zone}
	for i := range min(len(ram), len(cores)) {
		part := func(p int) openapi.Amount {
			return openapi.Amount{RAM: int64(math.Round(ram[i].Level[p])), Cores: int64(math.Round(cores[i].Level[p]))}
		}
		z.Points = append(z.Points, openapi.UsagePoint{
			Time: ram[i].Time, MeasuredSeconds: ram[i].Measured.Seconds(), Capacity: part(accounts.Capacity), Taken: part(accounts.Taken),
			Committed: part(accounts.Committed), Used: part(accounts.Used), Short: part(accounts.Short),
		})
	}
	for resource, points := range [][]accounts.Point{reservations.RAM: ram, reservations.Cores: cores} {
		if at := accounts.RunsOut(points); !at.IsZero() && (z.RunsOut.IsZero() || at.Before(z.RunsOut)) {
			z.RunsOut, z.RunsOutOf = at, openapi.Resource(reservations.Resource(resource).String())
		}
	}
	return z
}
