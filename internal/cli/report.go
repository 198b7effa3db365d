package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/openapi"
)

// mostGaps bounds the unmeasured times that are named below a table. JSON has them all.
const mostGaps = 5

func (a *app) report() *cobra.Command {
	var (
		s     search
		month string
	)
	cmd := a.command("report", "Sum what each project had committed, used and left idle", func([]string) error {
		if month != "" {
			first, err := time.Parse("2006-1", month)
			switch {
			case !s.since.IsZero() || !s.until.IsZero():
				return failf(exitUsage, "give --month, or --since and --until, not both")
			case err != nil || first.Year() < 1970:
				return failf(exitUsage, "--month: %.40q is not a month such as 2027-01", month)
			case first.After(a.now()):
				return failf(exitUsage, "--month: %s has not begun", month)
			}
			s.since.Time, s.until.Time = first, first.AddDate(0, 1, 0)
		}
		r, err := read[openapi.UsageReport](a.api.GetUsageReport(a.ctx, &openapi.GetUsageReportParams{
			Project: given(s.project), Domain: given(s.domain), Since: given(s.since.Time), Until: given(s.until.Time),
		}))
		if err != nil {
			return err
		}
		defer a.noteUnmeasured(r)
		rows, row := oneClassEach(r.Items), reportRow(r, a.format == formatCSV)
		return render(a, r, rows, row, func(p *page) {
			p.linef("From %s to %s.", stamp(r.Since), stamp(r.Until))
			if len(r.Items) == 0 {
				p.linef("Nothing was committed in the time that was measured.")
			}
			table(p, "", rows, row)
		})
	})
	cmd.Long = cmd.Short + `.
Without flags it covers this month so far. Used is within the commitment, idle is the rest of it,
and short is the part of idle for which no room was reserved.`
	cmd.Example = "  slotkeeper report --month 2027-01 -f csv > january.csv\n  slotkeeper report --project alpha --since 7d"
	cmd.Flags().StringVar(&month, "month", "", "a `month` in UTC, such as 2027-01")
	a.longFlag(cmd)
	return s.addTo(a, cmd)
}

// oneClassEach gives each further class of device a row of its own, since classes have different prices.
// Such a row has no RAM and no cores, so that the columns still add up.
func oneClassEach(items []openapi.UsageReportItem) (rows []openapi.UsageReportItem) {
	for _, item := range items {
		for len(item.Devices) > 1 {
			first := item
			first.Devices = item.Devices[:1]
			rows = append(rows, first)
			item = openapi.UsageReportItem{
				Project: item.Project, ProjectName: item.ProjectName, DomainName: item.DomainName, Group: item.Group, Zone: item.Zone,
				Terms: item.Terms, Booking: item.Booking, Commitments: item.Commitments, Devices: item.Devices[1:],
			}
		}
		rows = append(rows, item)
	}
	return rows
}

// reportRow gives a table the columns that the report has figures for. CSV has every column, and
// each row says what it covers, so that the files of several months can be joined.
func reportRow(r openapi.UsageReport, exact bool) func(openapi.UsageReportItem) []cell {
	number := func(hours float64) string {
		if exact {
			return strconv.FormatFloat(hours, 'f', -1, 64)
		}
		return strconv.FormatFloat(hours, 'f', 2, 64)
	}
	var hasCores, hasDevices, hasBookings, hasTerms bool
	for _, item := range r.Items {
		hasTerms = hasTerms || item.Terms != ""
		hasCores, hasDevices, hasBookings = hasCores || item.CommittedCoreHours > 0, hasDevices || len(item.Devices) > 0, hasBookings || item.Booking != ""
	}
	return func(item openapi.UsageReportItem) []cell {
		cells := []cell{
			col("Project", cmp.Or(item.ProjectName, item.Project)), extra("Project ID", item.Project), col("Domain", item.DomainName),
			col("Group", item.Group), col("Zone", item.Zone), {"Terms", item.Terms, !hasTerms}, {"Booking", item.Booking, !hasBookings},
		}
		add := func(unit string, shown bool, committed, used, idle, short float64) {
			for i, hours := range []float64{committed, used, idle, short} {
				cells = append(cells, cell{[]string{"Committed", "Used", "Idle", "Short"}[i] + " " + unit + " hours", number(hours), !shown})
			}
		}
		add("GiB", true, item.CommittedGibHours, item.UsedGibHours, item.IdleGibHours, item.ShortGibHours)
		add("core", hasCores, item.CommittedCoreHours, item.UsedCoreHours, item.IdleCoreHours, item.ShortCoreHours)
		var device openapi.DeviceHours
		if len(item.Devices) > 0 {
			device = item.Devices[0]
		}
		cells = append(cells, cell{"Device", device.Class, !hasDevices})
		add("device", hasDevices, device.CommittedHours, device.UsedHours, device.IdleHours, device.ShortHours)
		ids := mapped(item.Commitments, func(c openapi.BilledCommitment) string { return c.ID })
		cells = append(cells, extra("Commitments", ids), extra("Labels", jointLabels(item.Commitments)))
		if exact {
			cells = append(cells, col("Since", r.Since), col("Until", r.Until), col("Unmeasured hours", number(r.UnmeasuredHours)))
		}
		return cells
	}
}

// jointLabels writes the labels of several commitments as one set. Values that differ are joined by " + ".
func jointLabels(commitments []openapi.BilledCommitment) string {
	joint, seen := openapi.Labels{}, map[[2]string]bool{}
	for _, c := range commitments {
		for name, value := range *cmp.Or(c.Labels, &openapi.Labels{}) {
			if pair := [2]string{name, value}; !seen[pair] {
				if seen[pair] = true; joint[name] != "" {
					joint[name] += " + "
				}
				joint[name] += value
			}
		}
	}
	return labelText(&joint)
}

func (a *app) noteUnmeasured(r openapi.UsageReport) {
	if len(r.Unmeasured) == 0 {
		return
	}
	gaps := mapped(r.Unmeasured[:min(len(r.Unmeasured), mostGaps)], func(p openapi.Period) string { return stamp(p.Since) + " to " + stamp(p.Until) })
	if more := len(r.Unmeasured) - len(gaps); more > 0 {
		gaps = append(gaps, fmt.Sprintf("and %d more", more))
	}
	a.notef("%.2f of %.2f hours were not measured, and count in no figure: %s.", r.UnmeasuredHours, r.MeasuredHours+r.UnmeasuredHours, strings.Join(gaps, ", "))
}
