package liquid

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/limes"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// ReportUsage reports every resource, also for a project that we have never heard of.
func (s *Service) ReportUsage(ctx context.Context, project string, req limes.UsageRequest) (report limes.UsageReport, err error) {
	if !s.config.ReportUsage {
		return report, off("report_usage")
	}
	if err := cmp.Or(checkName("project ID", project), checkZones(req.AllAZs)); err != nil {
		return report, err
	}
	info, err := s.readyInfo(ctx)
	if err != nil {
		return report, err
	}
	var (
		servers     []reservations.Usage
		commitments []*reservations.Commitment
		quota       map[string]map[string]int64
	)
	s.engine.Store().View(func(l *reservations.Ledger) {
		servers, commitments = l.UsageOf(project), l.CommitmentsOf(project)
		if q := l.Quota(project); q != nil {
			quota = q.Values
		}
	})
	// A hold alone is nothing to bill for.
	servers = slices.DeleteFunc(servers, func(u reservations.Usage) bool { return u.Server == nil || u.Server.Status == "DELETED" })
	tallies := tallyServers(servers, commitments, req.AllAZs, s.engine.Clock().Now())

	report = limes.UsageReport{InfoVersion: info.Version, Resources: map[string]limes.ResourceUsage{}}
	for name, declared := range info.Resources {
		r, _ := limes.ParseResource(name)
		perAZ := map[string]limes.AZUsage{}
		for _, zone := range req.AllAZs {
			usage := tallies[place{r.Group, zone}].usage(r.Kind, declared.Unit)
			if n, set := quota[name][zone]; declared.HasQuota && set {
				usage.Quota = &n
			} else if declared.HasQuota {
				usage.Quota = new(int64(-1))
			}
			perAZ[zone] = usage
		}
		if t, some := tallies[place{r.Group, limes.AZUnknown}]; some {
			perAZ[limes.AZUnknown] = t.usage(r.Kind, declared.Unit)
		}
		report.Resources[name] = limes.ResourceUsage{PerAZ: perAZ}
	}
	return report, nil
}

type place struct{ group, zone string }

type tally struct {
	used    reservations.Amount
	servers []limes.Subresource
}

func (t tally) usage(kind limes.Kind, unit limes.Unit) limes.AZUsage {
	if r, reservable := resourceOf(kind); reservable {
		return limes.AZUsage{Usage: uint64(divideUp(t.used[r], sizeOf(r, unit)))}
	}
	return limes.AZUsage{Usage: uint64(len(t.servers)), Subresources: t.servers}
}

// tallyServers also bills each server to a commitment: oldest first, into the oldest that has
// enough left. That is a view for invoices, and says nothing about slots.
func tallyServers(servers []reservations.Usage, commitments []*reservations.Commitment, zones []string, now time.Time) map[place]tally {
	slices.SortFunc(servers, func(a, b reservations.Usage) int {
		return cmp.Or(cmp.Compare(a.Server.Created, b.Server.Created),
			cmp.Compare(b.Amount[reservations.RAM], a.Amount[reservations.RAM]), cmp.Compare(a.Instance, b.Instance))
	})
	slices.SortFunc(commitments, func(a, b *reservations.Commitment) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), a.Start.Compare(b.Start), cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.ID, b.ID))
	})
	left := map[reservations.PoolKey][]reservations.Commitment{}
	for _, c := range commitments {
		if c.Source == reservations.Limes && c.Status == reservations.Confirmed && now.Before(c.End) {
			left[c.PoolKey] = append(left[c.PoolKey], *c)
		}
	}

	tallies := map[place]tally{}
	for _, u := range servers {
		var billedTo *string
		for i := range left[u.Pool] {
			if c := &left[u.Pool][i]; c.Amount >= u.Amount[c.Resource] {
				c.Amount, billedTo = c.Amount-u.Amount[c.Resource], &c.ID
				break
			}
		}
		at := place{u.Pool.Group, reportedAs(u.Pool.Zone, zones)}
		tallies[at] = tally{tallies[at].used.Add(u.Amount), append(tallies[at].servers, subresource(u.Server, billedTo))}
	}
	return tallies
}

// subresource has Cortex's shape, which consumers of Limes' reports read.
func subresource(s *reservations.Server, commitment *string) limes.Subresource {
	flavor := map[string]any{"name": s.Flavor, "vcpu": s.VCPUs, "ram_mib": s.MemoryMB, "disk_gib": s.RootGB}
	if s.VideoRAMMB > 0 {
		flavor["video_ram_mib"] = s.VideoRAMMB
	}
	attributes, _ := json.Marshal(map[string]any{ // Strings and integers cannot fail.
		"status": s.Status, "os_type": "unknown", "commitment_id": commitment, "flavor": flavor,
	})
	return limes.Subresource{ID: s.ID, Name: s.Name, Attributes: attributes}
}
