package reservations

import (
	"cmp"
	"reflect"
	"slices"
)

// host is everything that the ledger has on one provider.
type host struct {
	id string
	// open is capacity less allocations and firm holds; slotted sums the slots.
	// No class has more in slots than is open.
	open, slotted Resources
	yielding      Resources

	facts   *Host // Nil while only other records name the host.
	zone    *zone
	service *service
	usable  bool // Nova would schedule to it.
	tenants []string
	reach   map[*Group][2]int

	allocations map[string]*Allocation
	slots       []*Slot
	holds       int // Holds that name it, firm or yielding.
	// changed is the ledger's last change that a read begun before must not undo.
	changed uint64
}

// zone is an availability zone.
type zone struct {
	name   string
	hosts  []*host // Ordered by ID if sorted is set.
	sorted bool
	rungs  map[*Group][2]int
}

// service is a nova-compute service, which may have several nodes.
type service struct {
	nodes []*host
	// lastOffered is scratch space for ranking.
	lastOffered int
}

func (h *host) free() Resources { return h.open.Sub(h.slotted) }

// takesSlots reports whether new slots may go to the host.
func (h *host) takesSlots() bool { return h.usable && h.facts.Cordon == "" }

func (h *host) empty() bool {
	return h.facts == nil && len(h.allocations) == 0 && len(h.slots) == 0 && h.holds == 0
}

// ladder returns the steps of a group up to the first that the host cannot run.
func (h *host) ladder(g *Group, r Resource) ladder {
	if g == nil || h.facts == nil {
		return nil
	}
	reach, known := h.reach[g]
	if !known {
		for _, r := range allResources {
			for _, s := range g.ladders[r] {
				refused := slices.ContainsFunc(s.flavors, func(f Flavor) bool { return !h.facts.accepts(f) })
				if refused || g.ladders[r][:reach[r]+1].worth(h.orShared(h.facts.Inventory.Capacity)) < s.size {
					break
				}
				reach[r]++
			}
		}
		if h.reach == nil {
			h.reach = map[*Group][2]int{}
		}
		h.reach[g] = reach
	}
	return g.ladders[r][:reach[r]]
}

// orShared counts disk as plentiful where it is not the host's own.
func (h *host) orShared(room Resources) Resources {
	if h.facts.lacks(DiskGB) {
		room[DiskGB] = MaxAmount
	}
	return room
}

// shape is the room that a slot of a group takes on this host.
func (h *host) shape(g *Group, kept Amount) Resources {
	if h.facts == nil {
		return Resources{}
	}
	return h.facts.own(h.ladder(g, RAM).shape(kept[RAM]).max(h.ladder(g, Cores).shape(kept[Cores])))
}

// worth is how much of a resource the room on this host can stand for.
func (h *host) worth(g *Group, r Resource, room Resources) int64 {
	return h.ladder(g, r).worth(h.orShared(room))
}

func (z *zone) ordered() []*host {
	if !z.sorted {
		slices.SortFunc(z.hosts, compareHosts)
		z.sorted = true
	}
	return z.hosts
}

// ladder returns the sizes that a group's slots are cut into here: up to the
// largest that some host of the zone can run.
func (z *zone) ladder(g *Group, r Resource) ladder {
	rungs, known := z.rungs[g]
	if !known {
		for _, r := range allResources {
			for _, h := range z.hosts {
				if rungs[r] = max(rungs[r], min(len(h.ladder(g, r)), g.rungs[r])); rungs[r] == g.rungs[r] {
					break
				}
			}
			// Without any such host the cut is still defined, so that it shows as missing.
			rungs[r] = cmp.Or(rungs[r], g.rungs[r])
		}
		z.rungs[g] = rungs
	}
	return g.ladders[r][:rungs[r]]
}

func compareHosts(a, b *host) int { return cmp.Compare(a.id, b.id) }

func (l *Ledger) host(id string) *host {
	h := l.hosts[id]
	if h == nil {
		h = &host{id: id}
		l.hosts[id] = h
	}
	return h
}

func (l *Ledger) zone(name string) *zone {
	z := l.zones[name]
	if z == nil {
		z = &zone{name: name, rungs: map[*Group][2]int{}}
		l.zones[name] = z
	}
	return z
}

// setFacts replaces what is known about a host, and all that follows from it.
func (l *Ledger) setFacts(h *host, facts *Host) {
	old := h.facts
	h.facts = facts
	if old != nil && facts != nil && sameButGeneration(*old, *facts) {
		return
	}
	oldZone := h.zone
	if old != nil {
		h.open = h.open.Sub(old.Inventory.Capacity)
		if l.nodes[old.Service.Node] == h {
			delete(l.nodes, old.Service.Node)
		}
		if h.service.nodes = without(h.service.nodes, h); len(h.service.nodes) == 0 {
			delete(l.services, old.Service.Name)
		}
		clear(oldZone.rungs)
	}
	h.zone, h.service, h.usable, h.tenants, h.reach = nil, nil, false, nil, nil
	if facts != nil {
		h.open = h.open.Add(facts.Inventory.Capacity)
		h.usable = facts.Service.Enabled && facts.Service.Up && !facts.hasTrait("COMPUTE_STATUS_DISABLED")
		h.tenants = facts.tenants()
		h.zone = l.zone(facts.Service.Zone)
		clear(h.zone.rungs)
		l.nodes[facts.Service.Node] = h
		if h.service = l.services[facts.Service.Name]; h.service == nil {
			h.service = &service{}
			l.services[facts.Service.Name] = h.service
		}
		h.service.nodes = append(h.service.nodes, h)
	}
	l.reviewAll = true
	l.countMetadata(old, facts)
	if h.zone != oldZone {
		h.changeZone(oldZone)
	}
	if h.zone != oldZone || old != nil && facts != nil && old.Service.Node != facts.Service.Node {
		l.recountHost(h, old != nil)
	}
}

func (h *host) changeZone(from *zone) {
	if from != nil {
		from.hosts = without(from.hosts, h)
	}
	if h.zone != nil {
		h.zone.hosts, h.zone.sorted = append(h.zone.hosts, h), false
	}
}

// recountHost recounts the instances that a host's zone or name matters to.
func (l *Ledger) recountHost(h *host, wasKnown bool) {
	for _, a := range h.allocations {
		l.recount(l.instances[a.Instance()])
	}
	if h.facts != nil {
		for in := range l.homeless[h.facts.Service.Node] {
			l.house(in)
			l.recount(in)
		}
	}
	if h.holds > 0 || wasKnown {
		for in := range l.unsettled {
			l.recount(in)
		}
	}
}

func sameButGeneration(a, b Host) bool {
	a.Inventory.Generation = b.Inventory.Generation
	return reflect.DeepEqual(a, b)
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
