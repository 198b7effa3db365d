package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// audience is those whom a commitment is shared with, as Keystone knows them.
type audience struct {
	projects, domains reservations.IDs
	// sharers has the named projects, and those of the named domains.
	sharers []reservations.Sharer
}

// directory asks Keystone about each name once, however many items of a batch have it.
type directory struct {
	*Service
	projects map[string]novaclient.Project
	domains  map[string]novaclient.Domain
}

func (s *Service) newDirectory() directory {
	return directory{s, map[string]novaclient.Project{}, map[string]novaclient.Domain{}}
}

func (d directory) audience(ctx context.Context, with *openapi.SharedWith) (a audience, _ *Error) {
	var projects, domains []string
	for i, name := range value(with).Projects {
		project, known := d.projects[name]
		if !known {
			var err *Error
			if project, err = d.findProject(ctx, name, ""); err != nil && err.Status == http.StatusBadRequest {
				problem := "Keystone has no project %q"
				if err.Field == "domain" {
					problem = "several domains have a project %q; give its ID"
				}
				return a, Invalid(fmt.Sprintf("shared_with.projects[%d]", i), problem, name)
			} else if err != nil {
				return a, err
			}
		}
		d.projects[name], projects, a.sharers = project, append(projects, project.ID), append(a.sharers, sharerOf(project))
	}
	for i, name := range value(with).Domains {
		domain, known := d.domains[name]
		if !known {
			ctx, cancel := context.WithTimeout(ctx, keystoneTimeout)
			var err error
			domain, err = d.keystone.Domain(ctx, name)
			if cancel(); errors.Is(err, novaclient.ErrNotFound) {
				return a, Invalid(fmt.Sprintf("shared_with.domains[%d]", i), "Keystone has no domain %q", name)
			} else if err != nil {
				return a, Errorf(http.StatusServiceUnavailable, "cannot look up domain %q: %v", name, err)
			}
			a.sharers = append(a.sharers, mapped(domain.Projects, sharerOf)...)
		}
		d.domains[name], domains = domain, append(domains, domain.ID)
	}
	a.projects, a.domains = reservations.NewIDs(projects...), reservations.NewIDs(domains...)
	return a, nil
}

func sharerOf(p novaclient.Project) reservations.Sharer {
	return reservations.Sharer{ID: p.ID, Name: p.Name, Domain: p.DomainID, DomainName: p.DomainName}
}

func (s *Service) findAudiences(ctx context.Context, items []openapi.NewCommitment, blame blame) (list []audience, sharers []reservations.Sharer, _ error) {
	d := s.newDirectory()
	for i, item := range items {
		a, err := d.audience(ctx, item.SharedWith)
		if err != nil {
			return nil, nil, blame(i, err)
		}
		list, sharers = append(list, a), append(sharers, a.sharers...)
	}
	return list, sharers, nil
}

// share leaves the owner out, who may draw on the commitment anyway.
func (a audience) share(c *reservations.Commitment) {
	c.Terms.Projects = reservations.NewIDs(slices.DeleteFunc(a.projects.List(), func(id string) bool { return id == c.Project })...)
	c.Terms.Domains = a.domains
}

// setTerms gives a new commitment the terms and the cap that an item asks for. The flavor is nil unless the item names one.
func setTerms(l *reservations.Ledger, c *reservations.Commitment, item openapi.NewCommitment, flavor *reservations.Flavor) *Error {
	switch {
	case item.MaxPerHost != 0 && !item.Exact:
		return Invalid("max_per_host", "needs exact, since only servers of one flavor can be counted ahead")
	case item.Exact && flavor == nil:
		return Invalid("flavor", "an exact commitment needs a flavor")
	case item.Exact && c.Resource != reservations.RAM:
		return Invalid("resource", "an exact commitment is for whole servers; leave the resource out")
	case item.Exact:
		c.Terms.Exact, c.Terms.MaxPerHost = flavor.Name, item.MaxPerHost
		if err := checkWholeServers(c, flavor); err != nil {
			return err
		}
	}
	if item.Cap != nil {
		return setCap(l, c, *item.Cap)
	}
	if c.Resource == reservations.RAM && !item.Exact {
		c.Cap = defaultCap(l, c, flavor, item.Count)
	}
	return nil
}

func checkWholeServers(c *reservations.Commitment, flavor *reservations.Flavor) *Error {
	if each := flavor.Size(false).Charge()[reservations.RAM]; c.Amount%each != 0 {
		return Invalid("amount", "is not a whole number of servers of %s each; give a count", reservations.RAM.Format(each))
	}
	return nil
}

// defaultCap returns the group's default, raised where it would not allow the servers that were
// asked for by their count, or else one server of the smallest flavor.
func defaultCap(l *reservations.Ledger, c *reservations.Commitment, flavor *reservations.Flavor, count int64) reservations.Cap {
	perGiB := l.Policy().DefaultCap(c.Group)
	if perGiB.IsZero() {
		return perGiB
	}
	cores, disk := leastOf(l.Group(c.Group))
	if count > 0 {
		size := flavor.Size(false)
		cores, disk = count*size.Charge()[reservations.Cores], count*size[reservations.DiskGB]
	}
	whole := perGiB.For(c.Amount)
	raised := whole
	if whole.Cores > 0 {
		raised.Cores = max(whole.Cores, float64(cores))
	}
	if whole.DiskGB > 0 {
		raised.DiskGB = max(whole.DiskGB, float64(disk))
	}
	if raised != whole {
		return raised
	}
	return perGiB
}

// leastOf returns the fewest cores and the least disk that any flavor of a group has.
func leastOf(g *reservations.Group) (cores, diskGB int64) {
	if g == nil {
		return 0, 0
	}
	return slices.Min(mapped(g.Flavors, func(f reservations.Flavor) int64 { return f.Size(false).Charge()[reservations.Cores] })),
		slices.Min(mapped(g.Flavors, func(f reservations.Flavor) int64 { return f.Size(false)[reservations.DiskGB] }))
}

func setCap(l *reservations.Ledger, c *reservations.Commitment, asked openapi.Cap) *Error {
	c.Cap = reservations.Cap{Cores: float64(asked.Cores), DiskGB: float64(value(asked.DiskGB)), LimitsDisk: asked.DiskGB != nil}
	cores, disk := leastOf(l.Group(c.Group))
	switch {
	case c.Cap.IsZero():
	case c.Terms.Exact != "":
		return Invalid("cap", "an exact commitment keeps just what its flavor needs, and takes no cap")
	case c.Resource != reservations.RAM:
		return Invalid("cap", "only a commitment in RAM can have one")
	case asked.Cores > 0 && asked.Cores < cores:
		return Invalid("cap.cores", "%d is below the %d of the smallest flavor, so nothing could boot", asked.Cores, cores)
	case value(asked.DiskGB) > 0 && *asked.DiskGB < disk:
		return Invalid("cap.disk_gb", "%d is below the %d of the smallest flavor; give 0 for servers that boot from volumes", *asked.DiskGB, disk)
	}
	return nil
}

// updateTerms applies what an update says of terms, count and cap.
func updateTerms(l *reservations.Ledger, c *reservations.Commitment, u openapi.CommitmentUpdate, with audience) *Error {
	switch exact := c.Terms.Exact; {
	case u.Count != 0 && u.Amount != 0:
		return Invalid("count", "give amount or count, not both")
	case u.Count != 0 && exact == "":
		return Invalid("count", "the commitment is not exact; give an amount")
	case value(u.MaxPerHost) != 0 && exact == "":
		return Invalid("max_per_host", "the commitment is not exact")
	case exact != "" && u.Count+u.Amount != 0:
		_, flavor, err := findGroup(l, "", exact)
		if err != nil {
			return conflict("Nova has no flavor %q any more, so the commitment cannot be resized", exact)
		}
		c.Amount = cmp.Or(u.Amount, u.Count*flavor.Size(false).Charge()[reservations.RAM])
		if c.Amount > reservations.MaxAmount {
			return Invalid("count", "comes to more than %s", reservations.RAM.Format(reservations.MaxAmount))
		}
		if err := checkWholeServers(c, flavor); err != nil {
			return err
		}
	}
	if u.MaxPerHost != nil {
		c.Terms.MaxPerHost = *u.MaxPerHost
	}
	if u.SharedWith != nil {
		with.share(c)
	}
	if u.Cap != nil {
		return setCap(l, c, *u.Cap)
	}
	return nil
}

// sameCap reports whether an item's cap is that of the commitment which an earlier call has created. An item that
// names none repeats one with any cap that it could have got by default, since the default may have changed.
func sameCap(c, old *reservations.Commitment, item openapi.NewCommitment) bool {
	return c.Cap.For(c.Amount) == old.Cap.For(old.Amount) || item.Cap == nil && (old.Cap.PerGiB || old.Cap.IsZero())
}

// capOf is nil for a cap that bounds nothing.
func capOf(limit reservations.Cap) *openapi.Cap {
	if limit.IsZero() {
		return nil
	}
	shown := &openapi.Cap{Cores: int64(limit.Cores)}
	if limit.LimitsDisk {
		shown.DiskGB = new(int64(limit.DiskGB))
	}
	return shown
}

// withTerms adds a commitment's terms and cap to what is shown of it.
func (l lens) withTerms(shown openapi.Commitment, c *reservations.Commitment) openapi.Commitment {
	t := c.Terms
	shown.Terms, shown.Cap = t.String(), capOf(c.Cap.For(c.Amount))
	if shown.Exact, shown.Flavor, shown.MaxPerHost = t.Exact != "", t.Exact, t.MaxPerHost; shown.Exact {
		if _, flavor, err := findGroup(l.Ledger, "", t.Exact); err == nil {
			shown.Count = c.Amount / flavor.Size(false).Charge()[reservations.RAM]
		}
	}
	if t.Shared() {
		shown.SharedWith = &openapi.SharedWith{Projects: t.Projects.List(), Domains: t.Domains.List()}
	}
	return shown
}

func poolWithTerms(shown openapi.Pool, p reservations.PoolStatus) openapi.Pool {
	if shown.Terms, shown.Cap = p.Terms.String(), capOf(p.Cap.Cap); shown.Cap != nil {
		shown.UsedDiskGB = p.Cap.UsedDiskGB
	}
	return shown
}

// describeTerms is for the audit log.
func describeTerms(c *reservations.Commitment) (text string) {
	if t := c.Terms; !t.IsZero() {
		if text = ", " + t.String(); t.Shared() {
			text += fmt.Sprintf(" (projects %v, domains %v)", t.Projects.List(), t.Domains.List())
		}
	}
	limit := c.Cap.For(c.Amount)
	if limit.Cores > 0 {
		text += fmt.Sprintf(", at most %.0f cores", limit.Cores)
	}
	if limit.LimitsDisk {
		text += fmt.Sprintf(", at most %.0f GB disk", limit.DiskGB)
	}
	return text
}

// fitTerms gives the commitment that a search for room stands for the terms of that search.
func fitTerms(l *reservations.Ledger, c *reservations.Commitment, p openapi.GetFitParams, flavor *reservations.Flavor) *Error {
	asked := reservations.Cap{Cores: value(p.CoresPerGiB), DiskGB: value(p.DiskGBPerGiB), LimitsDisk: p.DiskGBPerGiB != nil, PerGiB: true}
	switch exact := value(p.Exact); {
	case p.MaxPerHost != nil && !exact:
		return Invalid("max_per_host", "needs exact")
	case exact && flavor == nil:
		return Invalid("flavor", "exact needs a flavor")
	case exact && !asked.IsZero():
		return Invalid("exact", "an exact commitment takes no cap")
	case exact:
		c.Terms = reservations.Terms{Exact: flavor.Name, MaxPerHost: value(p.MaxPerHost)}
	case !asked.IsZero():
		c.Cap = asked
	case flavor == nil:
		c.Cap = l.Policy().DefaultCap(c.Group)
	default: // As in a commitment by count, the default must allow that flavor alone.
		size, limit := flavor.Size(false), l.Policy().DefaultCap(c.Group)
		gib := float64(size.Charge()[reservations.RAM]) / 1024
		if limit.Cores > 0 {
			limit.Cores = max(limit.Cores, float64(size.Charge()[reservations.Cores])/gib)
		}
		if limit.DiskGB > 0 {
			limit.DiskGB = max(limit.DiskGB, float64(size[reservations.DiskGB])/gib)
		}
		c.Cap = limit
	}
	return nil
}

func capPerGiBOf(limit reservations.Cap) *openapi.CapPerGiB {
	if limit.IsZero() {
		return nil
	}
	shown := &openapi.CapPerGiB{Cores: limit.Cores}
	if limit.LimitsDisk {
		shown.DiskGB = &limit.DiskGB
	}
	return shown
}

// withPrices adds what a committed GiB costs. Only one group at a time is priced in each zone, since that visits every host.
func (l lens) withPrices(shown openapi.FlavorGroup, g *reservations.Group, inZones bool) openapi.FlavorGroup {
	shown.DefaultCap = capPerGiBOf(l.Policy().DefaultCap(g.Name))
	shown.Costs = mapped(g.Costs(), func(c reservations.Cost) openapi.Cost {
		return openapi.Cost{Class: classNames[c.Class], PerGiB: c.PerGiB, Flavor: c.Flavor}
	})
	if inZones {
		shown.Sellable = mapped(l.Sellable(g), func(s reservations.Sellable) openapi.Sellable {
			return openapi.Sellable{
				Zone: s.Zone, CapacityMiB: s.Capacity, UncappedMiB: s.Uncapped, DefaultCapMiB: s.WithDefault,
				HostCap: capPerGiBOf(s.HostCap), HostCapMiB: s.WithHostCap,
			}
		})
	}
	return shown
}
