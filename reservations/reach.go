package reservations

import (
	"cmp"
	"slices"
)

// zoneCut is a flavor group as one zone can run it.
type zoneCut struct {
	// group lacks the flavors that no host of the zone takes. No slot could cover those, and
	// one such flavor must not cost the others theirs.
	group *Group
	// rungs is how many steps of each ladder some host can take as one piece.
	rungs [2]int
}

// reach is how much of a group one host can run.
type reach struct {
	ladders [2]ladder // The steps up to the first with a flavor that it refuses.
	any     bool      // It takes some flavor.
}

func (z *zone) cut(g *Group) *zoneCut {
	if c := z.cuts[g]; c != nil {
		return c
	}
	c := &zoneCut{group: g.only(func(f Flavor) bool {
		return slices.ContainsFunc(z.hosts, func(h *host) bool { return h.facts.accepts(f) })
	})}
	z.cuts[g] = c
	for _, r := range allResources {
		most := c.group.rungs[r]
		for _, h := range z.hosts {
			if c.rungs[r] = max(c.rungs[r], min(len(h.ladder(g, r)), most)); c.rungs[r] == most {
				break
			}
		}
		// Without any such host the cut is still defined, so that it shows as missing.
		c.rungs[r] = cmp.Or(c.rungs[r], most)
	}
	return c
}

// ladder returns the sizes that a group's slots are cut into here.
func (z *zone) ladder(g *Group, r Resource) ladder {
	c := z.cut(g)
	return c.group.ladders[r][:c.rungs[r]]
}

func (h *host) reachIn(g *Group) *reach {
	if g == nil || h.facts == nil {
		return &reach{}
	}
	g = h.zone.cut(g).group
	if known := h.reach[g]; known != nil {
		return known
	}
	found := &reach{any: slices.ContainsFunc(g.Flavors, h.facts.accepts)}
	for _, r := range allResources {
		for i, s := range g.ladders[r] {
			refused := slices.ContainsFunc(s.flavors, func(f Flavor) bool { return !h.facts.accepts(f) })
			if refused || g.ladders[r][:i+1].worth(h.orShared(h.facts.Inventory.Capacity)) < s.size {
				break
			}
			found.ladders[r] = g.ladders[r][:i+1]
		}
	}
	if h.reach == nil {
		h.reach = map[*Group]*reach{}
	}
	h.reach[g] = found
	return found
}

// ladder returns the sizes of the pieces that the host can take.
func (h *host) ladder(g *Group, r Resource) ladder { return h.reachIn(g).ladders[r] }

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
	var room Resources
	for _, r := range allResources {
		steps := h.ladder(g, r)
		if len(steps) == 0 && g != nil {
			steps = h.zone.cut(g).group.ladders[r] // A slot that waits here for a better host.
		}
		room = room.max(steps.shape(kept[r]))
	}
	return h.facts.own(room)
}

// worth is how much of a resource the room on this host can stand for.
func (h *host) worth(g *Group, r Resource, room Resources) int64 {
	return h.ladder(g, r).worth(h.orShared(room))
}
