package admin

import (
	"slices"
	"strings"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// This file keeps the tenants who share a commitment from learning about each other.

// commitmentsFor returns a project's own commitments, and those that are shared with it.
func (l lens) commitmentsFor(project string) []*reservations.Commitment {
	return append(l.CommitmentsOf(project), l.CommitmentsSharedWith(project)...)
}

// commitmentFor shows a commitment to a caller. A tenant does not learn who else shares it.
func (l lens) commitmentFor(caller Caller, c *reservations.Commitment) openapi.Commitment {
	shown := l.commitmentWithUse(c)
	if with := shown.SharedWith; with != nil && !caller.SeesAll {
		domain := value(l.Sharer(caller.Project)).Domain
		with.Projects = slices.DeleteFunc(with.Projects, func(id string) bool { return id != caller.Project })
		with.Domains = slices.DeleteFunc(with.Domains, func(id string) bool { return id != domain })
		shown.Used, shown.Caveats = l.usedBy(caller, c), l.caveatsFor(caller, c.PoolKey, shown.Caveats)
		shown.Reason = l.reasonFor(caller, c.PoolKey, shown.Reason)
	}
	return shown
}

// poolFor shows a pool to a caller. In a shared one, a tenant sees only its own use.
func (l lens) poolFor(caller Caller, p reservations.PoolStatus) openapi.Pool {
	if caller.SeesAll || !p.Terms.Shared() {
		return l.poolWithPlans(p)
	}
	p.Used, p.Servers, p.Cap.UsedDiskGB = l.useBy(caller.Project, p.PoolKey)
	shown := l.poolWithPlans(p)
	shown.Caveats, shown.Reason = l.caveatsFor(caller, p.PoolKey, shown.Caveats), l.reasonFor(caller, p.PoolKey, shown.Reason)
	if l.isPrivateFor(caller, shown.LargestFlavor) {
		shown.LargestFlavor = ""
	}
	return shown
}

// useBy sums one project's servers in a pool.
func (l lens) useBy(project string, key reservations.PoolKey) (used reservations.Amount, servers int, diskGB int64) {
	for _, u := range l.UsageOf(project) {
		if u.Pool == key {
			used, servers, diskGB = used.Add(u.Amount), servers+1, diskGB+u.DiskGB
		}
	}
	return used, servers, diskGB
}

// usedBy is usedOf as a caller may know it.
func (l lens) usedBy(caller Caller, c *reservations.Commitment) int64 {
	if caller.SeesAll || !c.Terms.Shared() {
		return l.usedOf(c)
	}
	own, _, _ := l.useBy(caller.Project, c.PoolKey)
	return l.shareOf(c, own)
}

func (l lens) caveatsFor(caller Caller, key reservations.PoolKey, all *[]string) *[]string {
	if key.Project == caller.Project {
		return all
	}
	ownersOwn := l.OwnerCaveats(key)
	shown := slices.DeleteFunc(value(all), func(caveat string) bool { return slices.Contains(ownersOwn, caveat) })
	for i, caveat := range shown {
		if l.namesPrivateFlavor(caller, key, caveat) {
			shown[i] = "Some of its flavors may not boot into its room. The cloud's operators can say which."
		}
	}
	return sentences(slices.Compact(shown))
}

func (l lens) reasonFor(caller Caller, key reservations.PoolKey, reason string) string {
	if key.Project != caller.Project && l.namesPrivateFlavor(caller, key, reason) {
		return "not all of its room is kept; the cloud's operators can say why"
	}
	return reason
}

// namesPrivateFlavor reports whether a text about a pool has the name of a flavor that Nova hides from the caller.
func (l lens) namesPrivateFlavor(caller Caller, key reservations.PoolKey, text string) bool {
	return slices.ContainsFunc(value(l.Group(key.Group)).Flavors, func(f reservations.Flavor) bool {
		return strings.Contains(text, f.Name) && l.isPrivateFor(caller, f.Name)
	})
}

func (l lens) isPrivateFor(caller Caller, flavor string) bool {
	projects, private := l.AccessTo(flavor)
	return private && !slices.Contains(projects, caller.Project)
}
