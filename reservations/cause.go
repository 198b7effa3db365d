package reservations

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// This file says why a pool is at risk, or a commitment refused. Tenants read these texts, so they
// name no host and no other project.

// demand is what a pool asks of its zone.
type demand struct {
	key    PoolKey
	group  *Group
	tenant *tenant
	// full has the hosts where the pool is at its limit per host.
	full map[*host]bool
	// uncapped is the group as it is without the pool's cap, if it has one.
	uncapped *Group
}

func (l *Ledger) demandOf(p *pool) demand {
	d := demand{key: p.key, group: l.groupOf(p), tenant: l.tenantOf(p)}
	if l.capped(p) {
		d.uncapped, d.group = d.group, d.group.thinned(p.capUse().Cap.perGiB(p.committed()[RAM]))
	}
	if p.limited() {
		d.full = map[*host]bool{}
		for _, h := range l.zone(p.key.Zone).hosts {
			d.full[h] = l.fullOn(p, h)
		}
	}
	return d
}

// obstacle says why a pool's servers cannot boot however much room there is, or is empty.
func (l *Ledger) obstacle(key PoolKey) string {
	if key.Terms.Exact != "" {
		return l.exactObstacle(key)
	}
	g := l.groups[key.Group]
	flavor, solo := strings.CutPrefix(key.Group, soloPrefix)
	facts, _ := l.Project(key.Project)
	switch {
	case facts.Gone:
		return "the project has been deleted in Keystone"
	case g == nil && l.regrouped[key.Group] != "":
		return fmt.Sprintf("flavor %s now belongs to group %s; commit to that group instead, or take the flavor out of it", flavor, l.regrouped[key.Group])
	case g == nil && solo:
		return "Nova has no flavor " + flavor
	case g == nil:
		return fmt.Sprintf("no flavor is in group %s; it may have been renamed in the configuration", key.Group)
	case l.flavorFacts == nil:
		return ""
	case !slices.ContainsFunc(g.Flavors, l.flavorFacts.exists) && solo:
		return fmt.Sprintf("flavor %s has been deleted in Nova", flavor)
	case !slices.ContainsFunc(g.Flavors, l.flavorFacts.exists):
		return fmt.Sprintf("every flavor of group %s has been deleted in Nova", key.Group)
	case l.flavorsFor(key) != nil:
		return ""
	case solo:
		return fmt.Sprintf("flavor %s is private, and the project has no access to it", flavor)
	}
	return fmt.Sprintf("every flavor of group %s is private, and the project has access to none", key.Group)
}

// exactObstacle is obstacle for a pool of one flavor, to which the flavor's group makes no difference.
func (l *Ledger) exactObstacle(key PoolKey) string {
	flavor, g := Flavor{Name: key.Terms.Exact}, l.groups[l.plainKey(key).Group]
	if facts, _ := l.Project(key.Project); facts.Gone {
		return "the project has been deleted in Keystone"
	}
	if g == nil || g.sizesByName()[flavor.Name].IsZero() {
		return "Nova has no flavor " + flavor.Name
	}
	if err := l.MayUse(key.Project, flavor); err != nil {
		return err.Error()
	}
	return l.uncountable(l.flavorsFor(key).Flavors[0])
}

// obstacleOf is obstacle for a pool that has commitments.
func (l *Ledger) obstacleOf(p *pool) string {
	if obstacle := l.obstacle(p.key); obstacle != "" || l.groupOf(p) != nil {
		return obstacle
	}
	return fmt.Sprintf("the flavors that it was admitted with are gone or have no host, and no other of group %s fits its room", p.key.Group)
}

// riskReason says what a pool lacks.
func (l *Ledger) riskReason(p *pool) string {
	if obstacle := l.obstacleOf(p); obstacle != "" {
		return obstacle
	}
	if l.capped(p) && !l.whole(p) {
		return l.cappedRisk(p)
	}
	for _, r := range allResources {
		c := l.coverage(p, r)
		if len(c.missing) == 0 {
			continue
		}
		lack, size := "all is reserved, but scattered", c.missing[0].size
		switch {
		case c.shortfall() == 0 && l.avoidedSlot(p) != "":
			return l.avoidedSlot(p)
		case c.shortfall() > 0:
			lack, size = r.Format(c.shortfall())+" short", l.pieceSizes(p, r).smallest()
		case slices.ContainsFunc(c.slots, func(s slotUse) bool { return !s.host.takesSlots() }):
			lack = "slots are on a cordoned host"
		case slices.ContainsFunc(c.slots, func(s slotUse) bool { return len(s.host.pieceSizes(l.groupOf(p), r)) == 0 }):
			lack = "slots are on hosts that take only some of the group's flavors"
		}
		return lack + ": " + l.whyNoPiece(p, r, size)
	}
	return ""
}

// causeKey is what whyNoPiece depends on. After a large failure thousands of pools ask the same.
type causeKey struct {
	poolKind
	resource Resource
	size     int64
}

func (l *Ledger) whyNoPiece(p *pool, r Resource, size int64) string {
	key := causeKey{l.kindOf(p), r, size}
	if l.causes[key] == "" {
		l.causes[key] = l.whyNoRoom(l.demandOf(p), r, size)
	}
	return l.causes[key]
}

// whyNoRoom says what keeps pieces of a size out of a zone: the class that runs out first on the
// hosts that could take one, and what is wrong with the other hosts.
func (l *Ledger) whyNoRoom(d demand, r Resource, size int64) string {
	hosts := l.zone(d.key.Zone).hosts
	if len(hosts) == 0 {
		return fmt.Sprintf("zone %s has no host any more", d.key.Zone)
	}
	var open []*host
	closed := map[objection]int{}
	for _, h := range hosts {
		if why := d.objection(h, r, size); why != (objection{}) {
			closed[why]++
		} else {
			open = append(open, h)
		}
	}
	var parts []string
	if len(open) > 0 {
		parts = append(parts, describeScarcity(open, d, r, size))
	}
	const mostObjections = 3
	common := slices.SortedFunc(maps.Keys(closed), func(a, b objection) int {
		return cmp.Or(cmp.Compare(closed[b], closed[a]), cmp.Compare(a.String(), b.String()))
	})
	for _, why := range common[:min(len(common), mostObjections)] {
		parts = append(parts, fmt.Sprintf("on %d of %s in %s, %s", closed[why], countOf(len(hosts), "host"), d.key.Zone, why))
	}
	return strings.Join(parts, "; ")
}

// objection says why a host can take no piece of a size, whatever room it has.
func (d demand) objection(h *host, r Resource, size int64) objection {
	if why := d.tenant.objection(h); why != (objection{}) {
		return why
	}
	if h.pieceSizes(d.group, r).largest() < size {
		return h.whyNoPieceOf(d.group, r)
	}
	switch {
	case d.uncapped.needsDevices() && h.pieceSizes(d.uncapped, r).largest() < size:
		return objection{format: "devices are kept only for pieces that would fit without the cap; give the flavors that have devices a group of their own"}
	case !h.facts.Service.Up:
		return objection{format: "the compute service is down"}
	case !h.usable:
		return objection{format: "the compute service is disabled"}
	case h.atServerLimit():
		return objection{"Nova's limit of %s servers per host is reached", fmt.Sprint(h.serverLimit)}
	case h.facts.Cordon != "":
		return objection{format: "a cordon keeps slots away"}
	case d.full[h]:
		return objection{"max_per_host, which is %s, is reached", fmt.Sprint(d.key.Terms.MaxPerHost)}
	}
	return objection{}
}

// scarcity is the class that holds the fewest pieces on some hosts, with its numbers.
type scarcity struct {
	class                         Class
	need, free, mostOnOne, pieces int64
}

func scarcityOn(hosts []*host, d demand, r Resource, size int64) scarcity {
	need := hosts[0].pieceSizes(d.group, r).shape(size)
	var free, mostOnOne, pieces Resources
	for _, h := range hosts {
		room := h.withSharedDisk(h.free().floor()).Resources
		free, mostOnOne = free.Add(room), mostOnOne.max(room)
		for c, n := range need {
			pieces[c] += room[c] / max(n, 1)
		}
	}
	scarcest, fewest := MemoryMB, int64(math.MaxInt64)
	for c, n := range need {
		if n > 0 && pieces[c] < fewest {
			scarcest, fewest = Class(c), pieces[c]
		}
	}
	return scarcity{scarcest, need[scarcest], free[scarcest], mostOnOne[scarcest], fewest}
}

func (s scarcity) describe(piece string, hosts int) string {
	return fmt.Sprintf("%s runs out first: a piece of %s needs %s, and on the %s that could take it the free room is %s, at most %s on one",
		s.class, piece, s.class.format(s.need), countOf(hosts, "host"), s.class.format(s.free), s.class.format(s.mostOnOne))
}

// format writes n of the class for people.
func (c Class) format(n int64) string {
	switch c {
	case MemoryMB:
		return RAM.Format(n)
	case DiskGB:
		return fmt.Sprintf("%d GB", n)
	}
	return countOf(int(n), "core")
}

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
