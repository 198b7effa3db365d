package reservations

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Group is a set of flavors that share commitments.
type Group struct {
	Name string
	// Flavors are ordered by RAM, cores and name.
	Flavors []Flavor
	// Solo is set for the group of a flavor that is in no other.
	Solo bool
	// Unreserved names what some flavors need and slots do not keep, such as huge pages.
	Unreserved []string

	ladders [2]ladder
	// rungs is how many steps of each ladder may be cut as one piece.
	rungs    [2]int
	slotSize int64
	// parts has the groups that only has made, so that what is known about them lasts.
	parts map[string]*Group
}

// Sort puts flavors into their groups, ordered by name. Flavors that ask for
// no RAM or no CPUs, such as bare metal, cannot be reserved and are left out.
func (p *Policy) Sort(flavors []Flavor) []*Group {
	members := map[string][]Flavor{}
	for _, f := range flavors {
		if charge := f.Size(false).Charge(); charge[RAM] > 0 && charge[Cores] > 0 {
			name := p.GroupOf(f)
			members[name] = append(members[name], f)
		}
	}
	groups := make([]*Group, 0, len(members))
	for name, flavors := range members {
		groups = append(groups, newGroup(name, flavors, p.slotSize(name)))
	}
	slices.SortFunc(groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

func newGroup(name string, flavors []Flavor, slotSize int64) *Group {
	slices.SortFunc(flavors, func(a, b Flavor) int {
		x, y := a.Size(false).Charge(), b.Size(false).Charge()
		return cmp.Or(slices.Compare(x[:], y[:]), cmp.Compare(a.Name, b.Name))
	})
	g := &Group{Name: name, Flavors: flavors, Solo: strings.HasPrefix(name, soloPrefix), slotSize: slotSize, parts: map[string]*Group{}}
	for _, f := range flavors {
		g.Unreserved = append(g.Unreserved, f.unreserved()...)
	}
	slices.Sort(g.Unreserved)
	g.Unreserved = slices.Compact(g.Unreserved)

	for _, r := range allResources {
		steps := newLadder(flavors, r)
		g.ladders[r], g.rungs[r] = steps, len(steps)
		for slotSize > 0 && g.rungs[r] > 1 && steps.shape(steps[g.rungs[r]-1].size)[MemoryMB] > slotSize {
			g.rungs[r]--
		}
	}
	return g
}

// only returns the group with just some of its flavors, or with all if none would be left.
func (g *Group) only(keep func(Flavor) bool) *Group {
	var kept []Flavor
	which := make([]byte, len(g.Flavors))
	for i, f := range g.Flavors {
		if keep(f) {
			kept, which[i] = append(kept, f), 1
		}
	}
	if len(kept) == 0 || len(kept) == len(g.Flavors) {
		return g
	}
	if g.parts[string(which)] == nil {
		g.parts[string(which)] = newGroup(g.Name, kept, g.slotSize)
	}
	return g.parts[string(which)]
}

// A ladder lists the sizes that a group's flavors have in one resource, smallest first.
type ladder []step

type step struct {
	size    int64
	flavors []Flavor
	// density is the most of each class that any flavor up to this step needs per unit of the resource.
	density [4]ratio
}

type ratio struct{ num, den int64 }

func newLadder(flavors []Flavor, r Resource) ladder {
	flavors = slices.Clone(flavors)
	slices.SortStableFunc(flavors, func(a, b Flavor) int {
		return cmp.Compare(a.Size(false).Charge()[r], b.Size(false).Charge()[r])
	})
	var steps ladder
	density := [4]ratio{{0, 1}, {0, 1}, {0, 1}, {0, 1}}
	for _, f := range flavors {
		size := f.Size(false)
		charge := size.Charge()
		size[MemoryMB] = charge[RAM]
		for c, n := range size {
			if float64(n)*float64(density[c].den) > float64(density[c].num)*float64(charge[r]) {
				density[c] = ratio{n, charge[r]}
			}
		}
		if len(steps) == 0 || steps[len(steps)-1].size < charge[r] {
			steps = append(steps, step{size: charge[r]})
		}
		last := &steps[len(steps)-1]
		last.flavors, last.density = append(last.flavors, f), density
	}
	return steps
}

// shape is the room in which any mix of flavors that adds up to amount fits.
func (l ladder) shape(amount int64) (room Resources) {
	if amount <= 0 || len(l) == 0 {
		return room
	}
	i := len(l) - 1
	for i > 0 && l[i].size > amount {
		i--
	}
	for c, d := range l[i].density {
		whole, rest := mulDiv(amount, d.num, d.den)
		room[c] = whole + min(rest, 1)
	}
	return room
}

// worth is the inverse of shape: the largest amount whose shape fits in room.
func (l ladder) worth(room Resources) int64 {
	ceiling := int64(MaxAmount)
	for i := len(l) - 1; i >= 0; i-- {
		amount := ceiling
		for c, d := range l[i].density {
			if d.num > 0 {
				whole, _ := mulDiv(max(room[c], 0), d.den, d.num)
				amount = min(amount, whole)
			}
		}
		if amount >= l[i].size || i == 0 {
			return amount
		}
		ceiling = l[i].size - 1
	}
	return 0
}

// pieces is a number of pieces of one size.
type pieces struct{ size, count int64 }

// cut divides an amount properly: each piece is the largest step that fits what
// is left. A remainder below the smallest step holds nothing.
func (l ladder) cut(amount int64) (cut []pieces) {
	for i := len(l) - 1; i >= 0; i-- {
		if size := l[i].size; amount >= size {
			cut = append(cut, pieces{size, amount / size})
			amount %= size
		}
	}
	return cut
}

func (l ladder) top() int64 {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1].size
}

func total(cut []pieces) (sum int64) {
	for _, p := range cut {
		sum += p.size * p.count
	}
	return sum
}

// mulDiv divides a*b by c without overflow, and saturates far above any real size.
func mulDiv(a, b, c int64) (quotient, remainder int64) {
	const huge = math.MaxInt64 >> 8
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	if hi >= uint64(c) {
		return huge, 0
	}
	q, r := bits.Div64(hi, lo, uint64(c))
	return int64(min(q, huge)), int64(r)
}
