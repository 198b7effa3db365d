package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// Fit finds the largest further commitment that a project could get, in one zone or in each.
func (s *Service) Fit(ctx context.Context, caller Caller, p openapi.GetFitParams) (list openapi.FitList, err error) {
	project, err := s.askedProject(ctx, caller, !caller.SeesAll, value(p.Project), value(p.Domain))
	if err != nil {
		return list, err
	}
	err = s.read(ctx, func(l lens) error {
		if err := l.checkSeenBy(caller, value(p.Group), value(p.Flavor)); err != nil {
			return err
		}
		group, flavor, err := findGroup(l.Ledger, value(p.Group), value(p.Flavor))
		if err != nil {
			return err
		}
		if flavor != nil {
			if err := l.MayUse(project.ID, *flavor); err != nil {
				return Invalid("flavor", "%v", err)
			}
		}
		zones := l.Zones()
		if zone := value(p.Zone); zone != "" {
			if err := checkZone(l.Ledger, zone); err != nil {
				return err
			}
			zones = []string{zone}
		}
		asked := reservations.Commitment{PoolKey: reservations.PoolKey{Group: group}}
		if err := fitTerms(l.Ledger, &asked, p, flavor); err != nil {
			return err
		}
		list.Items = mapped(zones, func(zone string) openapi.Fit {
			c := reservations.Commitment{
				PoolKey: reservations.PoolKey{Project: project.ID, Group: group, Zone: zone, Terms: asked.Terms}, Cap: asked.Cap,
				ProjectName: project.Name, Domain: project.DomainID, DomainName: project.DomainName,
			}
			var fits reservations.Amount
			for r := range fits {
				c.Resource = reservations.Resource(r)
				fits[r] = l.WouldFit(&c)
			}
			fit := openapi.Fit{Project: project.ID, Group: group, Zone: zone, Fits: amountOf(fits), Cap: capPerGiBOf(c.Cap)}
			c.Resource, c.Amount = reservations.RAM, fits[reservations.RAM]
			fit.ScarcestExtra = l.ScarcestExtraFor(&c)
			if class, found := l.ScarcestFor(&c); found && fit.ScarcestExtra == "" {
				fit.Scarcest = classNames[class]
			}
			if flavor != nil {
				fit.Flavor, fit.Count = flavor.Name, new(fits[reservations.RAM]/flavor.Size(false).Charge()[reservations.RAM])
			}
			return fit
		})
		return nil
	})
	return list, err
}

// PreviewDrain finds out what would happen if some hosts went.
func (s *Service) PreviewDrain(ctx context.Context, request openapi.DrainRequest) (preview openapi.DrainPreview, err error) {
	err = s.try(ctx, func(tx *reservations.Tx) error {
		l := lensOn(tx.Ledger).at(tx.Now())
		var ids []string
		var slots []*reservations.Slot
		for i, name := range request.Hosts {
			hosts := tx.FindHosts(name)
			if len(hosts) == 0 {
				return Invalid(fmt.Sprintf("hosts[%d]", i), "there is no host %q", name)
			}
			for _, h := range hosts {
				if !slices.Contains(ids, h.ID) {
					ids, slots = append(ids, h.ID), append(slots, tx.SlotsOn(h.ID)...)
				}
			}
		}
		preview = openapi.DrainPreview{Hosts: mapped(ids, l.hostName), Slots: mapped(slots, l.slot), Commitments: []openapi.Commitment{}}

		drain := tx.PreviewDrain(ids)
		preview.Servers = mapped(drain.Moves, func(move reservations.DrainMove) openapi.DrainedServer {
			if move.To == "" {
				preview.Stranded++
			}
			a := l.allocation(&move.Allocation)
			return openapi.DrainedServer{
				Instance: a.Instance, Name: a.Name, Project: a.Project, Flavor: a.Flavor, Size: a.Size,
				From: l.hostName(move.Host), To: l.hostName(move.To), FromSpare: move.FromSpare,
			}
		})
		preview.ShortPools = mapped(drain.Short, l.pool)
		for _, pool := range drain.Short {
			for _, c := range tx.CommitmentsOf(pool.Project) {
				if c.PoolKey == pool.PoolKey && c.Status.Holds() {
					preview.Commitments = append(preview.Commitments, l.commitment(c))
				}
			}
		}
		preview.ExposedZones = exposedAfterDrain(tx, ids)
		if len(drain.Bookings) > 0 {
			preview.Bookings = new(mapped(drain.Bookings, func(b *reservations.Booking) openapi.Booking { return l.booking(b, Caller{SeesAll: true}, tx.Now()) }))
		}
		preview.Safe = preview.Stranded == 0 && len(drain.Short)+len(drain.Bookings) == 0
		return nil
	})
	return preview, err
}
