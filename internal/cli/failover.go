package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
)

func (a *app) failover() *cobra.Command {
	return group("failover", "Keep spare room in a zone, so that servers survive the loss of a host",
		a.failoverShow(), a.failoverEnable(),
		a.completing(a.zoneNames, a.command("disable ZONE", "Give up a zone's spare room", func(args []string) error {
			return a.renderFailover(read[openapi.Failover](a.api.DisableFailover(a.ctx, args[0])))
		})),
	)
}

func (a *app) failoverShow() *cobra.Command {
	cmd := a.command("show [ZONE]", "Show whether zones would bear the loss of a host", func(args []string) error {
		var list openapi.FailoverList
		var err error
		if len(args) > 0 {
			list.Items = make([]openapi.Failover, 1)
			list.Items[0], err = read[openapi.Failover](a.api.GetFailover(a.ctx, args[0]))
			err = a.renderFailover(list.Items[0], err)
		} else if list, err = read[openapi.FailoverList](a.api.ListFailover(a.ctx)); err == nil {
			err = renderList(a, list.Items, failoverRow)
		}
		exposed := slices.DeleteFunc(list.Items, func(f openapi.Failover) bool { return f.State != openapi.FailoverStateExposed })
		if err == nil && len(exposed) > 0 {
			return failf(exitUnhealthy, "exposed: %s", some(mapped(exposed, func(f openapi.Failover) string { return f.Zone })))
		}
		return err
	})
	cmd.Long = cmd.Short + ".\nExits with 7 if a zone that it shows is exposed."
	return a.completing(a.zoneNames, cmd)
}

func (a *app) failoverEnable() *cobra.Command {
	protect, dryRun := string(openapi.ProtectionCommitted), false
	cmd := a.command("enable ZONE", "Keep spare room for the loss of any one host", func(args []string) error {
		params, body := &openapi.EnableFailoverParams{DryRun: given(dryRun)}, openapi.FailoverRequest{Protect: openapi.Protection(protect)}
		return a.renderFailover(read[openapi.Failover](a.api.EnableFailover(a.ctx, args[0], params, body)))
	})
	choiceFlag(cmd, &protect, "protect", "which servers to protect", string(openapi.ProtectionCommitted), string(openapi.ProtectionAll))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what it would cost, and change nothing")
	return a.completing(a.zoneNames, cmd)
}

func failoverRow(f openapi.Failover) []cell {
	return []cell{
		col("Zone", f.Zone), col("Protect", f.Protect), col("State", f.State), col("Spare", memory(f.Spare)), col("Largest load", memory(f.LargestLoad)),
		col("Exposed hosts", f.ExposedCount), col("Unprotectable", f.UnprotectableCount), col("To evacuate", f.MovesCount),
	}
}

func (a *app) renderFailover(f openapi.Failover, err error) error {
	if err != nil {
		return err
	}
	return render(a, f, []openapi.Failover{f}, failoverRow, func(p *page) {
		writeFailoverVerdict(p, f)
		section(p, "Spare room", f.SpareHosts, func(h openapi.SpareHost) []cell {
			return []cell{col("Host", h.Host), col("RAM", memory(h.Size)), col("Cores", h.Size.VCPU+h.Size.PCPU), col("Disk GB", h.Size.DiskGB), col("Devices", devices(h.Devices))}
		})
		section(p, firstOf("Exposed hosts", len(f.Exposed), f.ExposedCount), f.Exposed, func(h openapi.HostFailover) []cell {
			return []cell{col("Host", h.Host), col("Protected load", memory(h.Load)), col("Without a place", memory(h.Lacking))}
		})
		section(p, firstOf("Servers to evacuate", len(f.Moves), f.MovesCount), f.Moves, func(m openapi.ProtectedPart) []cell {
			return append(protectedPartRow(m), col("Place kept on", m.To))
		})
		section(p, firstOf("Unprotectable", len(f.Unprotectable), f.UnprotectableCount), f.Unprotectable, func(u openapi.ProtectedPart) []cell {
			return append(protectedPartRow(u), col("Reason", u.Reason))
		})
	})
}

func protectedPartRow(p openapi.ProtectedPart) []cell {
	return []cell{
		col("Host", p.Host), col("Instance", cmp.Or(p.Instance, "(reserved room)")), col("Name", p.Name),
		col("Project", cmp.Or(p.ProjectName, p.Project)), col("Size", memory(p.Size)),
	}
}

func firstOf(heading string, shown, all int) string {
	if shown < all {
		return fmt.Sprintf("%s (the first %d of %d)", heading, shown, all)
	}
	return heading
}

func writeFailoverVerdict(p *page, f openapi.Failover) {
	if f.State == openapi.FailoverStateOff {
		p.linef("Failover is off in %s. To see what it would cost: slotkeeper failover enable %s --dry-run", f.Zone, shellWord(f.Zone))
		return
	}
	ram := func(r openapi.Resources) string { return shown(memory(r), false) }
	is, keeps, gathers := "is", "keeps", "gathers"
	if f.DryRun {
		is, keeps, gathers = "would be", "would keep", "would gather"
		p.linef("This is a dry run, and nothing has changed.")
	}
	covered := map[openapi.Protection]string{openapi.ProtectionCommitted: "the servers within commitments", openapi.ProtectionAll: "all servers"}[f.Protect]
	if f.State == openapi.FailoverStateProtected {
		p.linef("%s %s protected: if any one host fails, its slots and %s have a place.", f.Zone, is, covered)
	} else {
		p.linef("%s %s EXPOSED: on %s, the slots and %s would not all find a place.", f.Zone, is, size.Count(f.ExposedCount, "host"), covered)
		p.linef("It lacks room for up to %s, and %s that as it is freed.", ram(f.Lacking), gathers)
	}
	if f.LargestLoadHost != "" {
		p.linef("It %s %s from other use. The largest protected load is %s, on %s.", keeps, withDevices(ram(f.Spare), f.SpareDevices), ram(f.LargestLoad), f.LargestLoadHost)
	}
}

func writeFailoverSummaries(p *page, zones []openapi.ZoneStatus) {
	zones = slices.DeleteFunc(slices.Clone(zones), func(z openapi.ZoneStatus) bool { return z.Failover.State == "" })
	section(p, "Failover", zones, func(z openapi.ZoneStatus) []cell {
		f := z.Failover
		return []cell{
			col("Zone", z.Name), col("Protect", f.Protect), col("State", f.State), col("Spare", memory(f.Spare)),
			col("Exposed hosts", f.ExposedCount), col("Unprotectable", f.UnprotectableCount),
		}
	})
}

func failoverAdvice(zones []openapi.ZoneStatus) []advice {
	if i := slices.IndexFunc(zones, func(z openapi.ZoneStatus) bool { return z.Failover.State == openapi.FailoverStateExposed }); i >= 0 {
		return []advice{{"See which hosts' servers would find no place", "slotkeeper failover show " + shellWord(zones[i].Name)}}
	}
	return nil
}

func hostFailoverCells(f openapi.HostFailover) []cell {
	if f.State == "" {
		return nil
	}
	return []cell{col("Failover", f.State), col("Protected load", memory(f.Load)), col("Without a place", memory(f.Lacking))}
}

func writeDrainFailover(p *page, d openapi.DrainPreview) {
	if n := len(slices.DeleteFunc(slices.Clone(d.Servers), func(s openapi.DrainedServer) bool { return !s.FromSpare })); n > 0 {
		p.linef("Room that is kept for failover takes %s.", size.Count(n, "server"))
	}
	if len(d.ExposedZones) > 0 {
		p.linef("Meanwhile %s would not bear the loss of a further host.", some(d.ExposedZones))
	}
}
