package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/slotkeeper/slotkeeper/internal/engine/history"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// mostListed bounds each list in a zone's failover.
const mostListed = 100

// failoverZones includes zones that have the setting and no hosts any more.
func (l lens) failoverZones() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(l.Zones(), l.FailoverZones()...))))
}

// Failovers shows every zone's failover.
func (s *Service) Failovers(ctx context.Context) (list openapi.FailoverList, err error) {
	err = s.read(ctx, func(l lens) error { list.Items = mapped(l.failoverZones(), l.failover); return nil })
	return list, err
}

// Failover shows one zone's failover.
func (s *Service) Failover(ctx context.Context, zone string) (shown openapi.Failover, err error) {
	err = s.read(ctx, func(l lens) error {
		if !slices.Contains(l.failoverZones(), zone) {
			return notFound("zone", zone)
		}
		shown = l.failover(zone)
		return nil
	})
	return shown, err
}

// SetFailover changes a zone's setting. A dry run shows the room that this would take.
func (s *Service) SetFailover(ctx context.Context, caller Caller, zone string, protect reservations.Protection, dryRun bool) (shown openapi.Failover, err error) {
	err = s.change(ctx, caller, dryRun, func(tx *reservations.Tx, note noter) error {
		l := lensOn(tx.Ledger)
		switch {
		case !slices.Contains(l.failoverZones(), zone):
			return notFound("zone", zone)
		case protect == l.Protection(zone):
		case protect == reservations.ProtectNone:
			note("failover.disable", zone, "", "")
		default:
			note("failover.enable", zone, "", "protect "+string(protect))
		}
		if err := tx.SetFailover(zone, protect); err != nil {
			return err
		}
		shown = l.failover(zone)
		return nil
	})
	if shown.DryRun = dryRun; err == nil && !dryRun {
		_ = s.engine.RunNow(ctx, "server-groups") // Otherwise it runs within 15 s.
	}
	return shown, err
}

func failoverState(s reservations.FailoverStatus) openapi.FailoverState {
	switch {
	case s.Protect == reservations.ProtectNone:
		return openapi.FailoverStateOff
	case len(s.Exposed) > 0:
		return openapi.FailoverStateExposed
	}
	return openapi.FailoverStateProtected
}

func summaryOf(s reservations.FailoverStatus) openapi.FailoverSummary {
	return openapi.FailoverSummary{
		Protect: openapi.Protection(s.Protect), State: failoverState(s), Spare: resourcesOf(s.Spare.Add(s.Placed)),
		ExposedCount: len(s.Exposed), UnprotectableCount: len(s.Unprotectable),
	}
}

func firstListed[T any](items []T) []T { return items[:min(len(items), mostListed)] }

func (l lens) failover(zone string) openapi.Failover {
	s := l.FailoverStatus(zone)
	shown := openapi.Failover{
		Zone: zone, State: failoverState(s), Spare: resourcesOf(s.Spare), Placed: resourcesOf(s.Placed), SpareDevices: devicesOf(s.SpareExtra),
		LargestLoad: resourcesOf(s.LargestLoad), LargestLoadHost: l.hostName(s.LargestLoadHost),
		Exposed: mapped(firstListed(s.Exposed), l.describeHostFailover), ExposedCount: len(s.Exposed),
		Unprotectable: mapped(firstListed(s.Unprotectable), l.protectedPart), UnprotectableCount: len(s.Unprotectable),
		Moves: mapped(firstListed(s.Moves), l.protectedPart), MovesCount: len(s.Moves),
	}
	if s.Protect != reservations.ProtectNone {
		shown.Protect = openapi.Protection(s.Protect)
	}
	var lacking reservations.Resources
	for _, h := range s.Exposed {
		for c := range lacking {
			lacking[c] = max(lacking[c], h.Lacking[c])
		}
	}
	shown.Lacking = resourcesOf(lacking)
	hosts := mapped(s.SpareHosts, func(id string) openapi.SpareHost {
		h, _ := l.HostStatus(id)
		return openapi.SpareHost{Host: h.Service.Name, Size: resourcesOf(h.Spare), Devices: devicesOf(h.Extra.Spare)}
	})
	slices.SortFunc(hosts, func(a, b openapi.SpareHost) int {
		return cmp.Or(cmp.Compare(b.Size.MemoryMB, a.Size.MemoryMB), cmp.Compare(a.Host, b.Host))
	})
	shown.SpareHosts = firstListed(hosts)
	return shown
}

// hostFailover is zero, and so left out, if the host's zone has no failover.
func (l lens) hostFailover(id string) (shown openapi.HostFailover) {
	if h, on := l.HostFailover(id); on {
		shown = l.describeHostFailover(h)
	}
	return shown
}

func (l lens) describeHostFailover(h reservations.HostFailover) openapi.HostFailover {
	state := openapi.FailoverStateProtected
	if h.Exposed {
		state = openapi.FailoverStateExposed
	}
	return openapi.HostFailover{Host: l.hostName(h.Host), State: state, Load: resourcesOf(h.Load), Lacking: resourcesOf(h.Lacking)}
}

func (l lens) protectedPart(p reservations.ProtectedPart) openapi.ProtectedPart {
	return openapi.ProtectedPart{
		Host: l.hostName(p.Host), Instance: p.Instance, Name: value(l.Server(p.Instance)).Name, Project: p.Project,
		ProjectName: l.projectName(p.Project), Size: resourcesOf(p.Size), To: l.hostName(p.To), Reason: p.Reason,
	}
}

// exposedAfterDrain goes on with a drain preview, and lets the drained hosts' zones gather what room is left.
func exposedAfterDrain(tx *reservations.Tx, hosts []string) (zones []string) {
	for _, zone := range tx.FailoverZones() {
		if slices.ContainsFunc(hosts, func(id string) bool { return tx.Host(id).Service.Zone == zone }) {
			if tx.KeepSpare(zone); len(tx.FailoverStatus(zone).Exposed) > 0 {
				zones = append(zones, zone)
			}
		}
	}
	return zones
}

func failoverNote(d *history.Decision) string {
	if !d.KeptForFailover {
		return ""
	}
	return " The room that it could have had is kept for failover."
}

func whyKeptForFailover(x reservations.Dropped, size reservations.Resources) string {
	if x.Short.Class != "" {
		return fmt.Sprintf("%s: what the server needs is kept for failover.", shortClass(x.Short.Class))
	}
	if size.Fits(x.Open.Sub(x.Slots).Sub(x.Spare).Add(x.OwnSlot)) {
		return "It fits, but the room that is kept for failover could not take this host's load with one more server."
	}
	return fmt.Sprintf("It would fit, but %s are kept for failover.", reservations.RAM.Format(x.Spare[reservations.MemoryMB]))
}
