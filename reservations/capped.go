package reservations

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A pool with a cap cannot give each piece enough for any mix, and what a GiB may still need changes
// with every server. So its slots are not made of pieces of a fixed shape. The pool wants a sum in each
// class, laid out so that it boots what pieces in proportion would. This file says what such a pool
// wants and how well some room does that; layout.go moves its slots.

// cappedTarget is what a capped pool wants.
type cappedTarget struct {
	group *Group
	// room is the sum: what is left of the amount, with no more cores and disk than are left of the cap.
	room Resources
	// anchor is the first piece. It has more than its share if it must, to hold any one flavor that is still allowed.
	anchor Resources
	// pieces share the rest in proportion, largest first.
	pieces []sharedPieces
	// flavors has those that are still allowed, smallest first.
	flavors []allowedFlavor
}

type sharedPieces struct {
	room  Resources
	count int64
}

// allowedFlavor is a flavor, and how many of it the anchor and the pieces hold.
type allowedFlavor struct {
	Flavor
	size  Resources
	count int64
}

func (r Resources) timesIn(room Resources) int64 {
	return space{Resources: r}.timesIn(space{Resources: room})
}

// share is the part of some room that goes with so much of its RAM, rounded down.
func (r Resources) share(ram int64) (part Resources) {
	for c, n := range r {
		part[c], _ = mulDiv(n, min(ram, r[MemoryMB]), max(r[MemoryMB], 1))
	}
	return part
}

// cappedSizes returns the sizes up to slot_size. Hosts do not limit them as they do for any mix.
func (z *zone) cappedSizes(g *Group, r Resource) sizeList {
	runnable := z.group(g).group
	return runnable.sizes[r][:runnable.cuttable[r]]
}

func (z *zone) cappedTarget(g *Group, unused Amount, left allowance) *cappedTarget {
	sizes, inCores := z.cappedSizes(g, RAM), z.cappedSizes(g, Cores)
	t := &cappedTarget{group: g, room: inCores.shape(total(inCores.cut(unused[Cores])))}
	if unused[RAM] >= sizes.smallest() {
		t.room = t.room.max(left.within(z.group(g).group.sizes[RAM].shape(unused[RAM])))
	}
	for _, s := range sizes {
		for _, f := range s.flavors {
			size := f.Size(false)
			if size[MemoryMB] = s.size; size[DiskGB] > t.room[DiskGB] { // It may still boot from a volume.
				size[DiskGB] = max(size[DiskGB]-f.RootGB, 0)
			}
			if size.Fits(t.room) {
				t.flavors, t.anchor = append(t.flavors, allowedFlavor{Flavor: f, size: size}), t.anchor.max(size)
			}
		}
	}

	// Pieces need be no larger than the largest flavor that is allowed, and must be no larger than a host.
	biggest := z.biggestHost(g)
	for len(sizes) > 1 && (sizes.largest() > t.anchor[MemoryMB] || !t.room.share(sizes.largest()).Fits(biggest)) {
		sizes = sizes[:len(sizes)-1]
	}
	if len(t.flavors) == 0 {
		return t
	}
	t.anchor = t.anchor.max(t.room.share(sizes.largest())).min(biggest)
	rest := t.room.Sub(t.anchor)
	for _, cut := range sizes.cut(rest[MemoryMB]) {
		t.pieces = append(t.pieces, sharedPieces{rest.share(cut.size).min(biggest), cut.count})
	}
	for i := range t.flavors {
		f := &t.flavors[i]
		f.count = f.size.timesIn(t.anchor)
		for _, p := range t.pieces {
			f.count += p.count * f.size.timesIn(p.room)
		}
		f.count = max(f.count, 1)
	}
	return t
}

// biggestHost returns the capacity of the host with the most RAM among those that take any of a group's flavors.
func (z *zone) biggestHost(g *Group) Resources {
	zg := z.group(g)
	if zg.biggest.IsZero() {
		for _, h := range z.ordered() {
			if capacity := h.withSharedDisk(h.facts.Inventory.space()).Resources; h.supportFor(g).someFlavor && slices.Compare(capacity[:], zg.biggest[:]) > 0 {
				zg.biggest = capacity
			}
		}
	}
	return cmp.Or(zg.biggest, Resources{MaxAmount, MaxAmount, MaxAmount, MaxAmount})
}

// holds is how many servers of a flavor some room on a host can take.
func (t *cappedTarget) holds(hr plot, f *allowedFlavor) int64 {
	n := f.size.timesIn(hr.room)
	if n == 0 {
		return 0
	}
	support := hr.host.supportFor(t.group)
	// A slot has devices only for the sizes that its host takes as pieces.
	lacksDevices := f.hasDevices && f.size[MemoryMB] > support.sizes[RAM].largest()
	if lacksDevices || !support.everyFlavor && !hr.host.accepts(f.Flavor) {
		return 0
	}
	return n
}

// plot is room on one host, as a capped pool counts it: disk that is not the host's own is plentiful.
type plot struct {
	host *host
	room Resources
	// leaving is set if the room serves boots but is to move, as on a cordoned host.
	leaving bool
}

// plotOf counts only the RAM for which some room also has the devices and places that the group needs.
func (h *host) plotOf(g *Group, room space, keptRAM int64) plot {
	usable := h.withSharedDisk(room.floor()).Resources
	usable[MemoryMB] = max(usable[MemoryMB], min(nominalRAM(usable[MemoryMB]), keptRAM))
	if !h.shape(g, Amount{RAM: usable[MemoryMB]}).extra.IsZero() {
		plenty := space{Resources{MaxAmount, MaxAmount, MaxAmount, MaxAmount}, room.extra}
		usable[MemoryMB] = min(usable[MemoryMB], h.amountIn(g, RAM, plenty))
	}
	return plot{host: h, room: usable}
}

// rating is how far some plots are from a target. Less is better in each figure, and the first matters most.
type rating struct {
	// unfit sums the RAM of the allowed flavors that fit nowhere, and lack the shares of the classes that are short.
	unfit, lack int64
	// distance is how far the best plot is from the anchor while a flavor fits nowhere, so that gathering is a gain.
	distance int64
	// fewer is the most RAM by which the plots hold fewer of one flavor than the pieces would.
	fewer int64
}

func (r rating) compare(o rating) int {
	return cmp.Or(cmp.Compare(r.unfit, o.unfit), cmp.Compare(r.lack, o.lack), cmp.Compare(r.distance, o.distance), cmp.Compare(r.fewer, o.fewer))
}

// wholeShare stands for all of a class in a share.
const wholeShare = 1 << 20

// lackingShares returns the largest share of a class of want that have lacks, and the sum of the shares.
func lackingShares(want, have Resources) (largest, sum int64) {
	for c, n := range want.Sub(have).floor() {
		share, rest := mulDiv(n, wholeShare, max(want[c], 1))
		share += min(rest, 1)
		largest, sum = max(largest, share), sum+share
	}
	return largest, sum
}

func (t *cappedTarget) distance(room Resources) int64 {
	largest, sum := lackingShares(t.anchor, room)
	return largest + sum
}

func sumPlots(plots []plot) (sum Resources) {
	for _, p := range plots {
		sum = sum.Add(p.room)
	}
	return sum
}

func (t *cappedTarget) rate(plots []plot) (r rating) {
	_, r.lack = lackingShares(t.room, sumPlots(plots))
	for i := range t.flavors {
		f := &t.flavors[i]
		var all, staying int64
		for _, p := range plots {
			n := t.holds(p, f)
			if all += n; !p.leaving {
				staying += n
			}
		}
		if all == 0 {
			r.unfit += f.size[MemoryMB]
		}
		r.fewer = max(r.fewer, (f.count-staying)*f.size[MemoryMB])
	}
	var leaving int64
	for _, p := range plots {
		if p.leaving {
			leaving += max(p.room[MemoryMB], 1)
		}
	}
	if r.fewer = max(r.fewer, leaving); r.unfit > 0 {
		r.distance = t.distance(Resources{})
		for _, p := range plots {
			r.distance = min(r.distance, t.distance(p.room))
		}
	}
	return r
}

// cappedCoverage is the part of a coverage that only capped pools have. Both resources share it.
type cappedCoverage struct {
	*cappedTarget
	rating
	// plots has the slots that can be booted into, in host order.
	plots []plot
	// waiting and unsuitable are as in a coverage.
	waiting, unsuitable []*host
}

func (c *cappedCoverage) short() Resources { return c.room.Sub(sumPlots(c.plots)).floor() }

// measureCapped works out the coverages of a capped pool. What is short in any class counts as that share of the amount.
func (l *Ledger) measureCapped(p *pool, hosts []*host) *coverages {
	g, unused := l.groupOf(p), p.unused()
	capped := &cappedCoverage{cappedTarget: l.zone(p.key.Zone).cappedTarget(g, unused, p.allowanceLeft())}
	for _, h := range hosts {
		switch slot := p.slots[h]; {
		case !l.suits(p, h) && l.anyHostSuits(p):
			capped.unsuitable = append(capped.unsuitable, h)
		case !l.suits(p, h) || !h.takesServers():
			capped.waiting = append(capped.waiting, h)
		default:
			own := h.plotOf(g, slot.space(), slot.Kept[RAM])
			own.leaving = !l.isOpenTo(p, h)
			capped.plots = append(capped.plots, own)
		}
	}
	capped.rating = capped.rate(capped.plots)
	shortShare, _ := lackingShares(capped.room, sumPlots(capped.plots))

	var both coverages
	for _, r := range allResources {
		c := &both[r]
		if c.capped = capped; unused[r] < l.pieceSizes(p, r).smallest() {
			continue
		}
		short, rest := mulDiv(unused[r], shortShare, wholeShare)
		if r == RAM && capped.short() == (Resources{MemoryMB: capped.short()[MemoryMB]}) {
			short, rest = min(capped.short()[MemoryMB], unused[r]), 0 // Exact, where that is possible.
		}
		fewer, more := mulDiv(capped.fewer, unused[r], max(capped.room[MemoryMB], 1))
		c.target, c.reserved, c.waiting = unused[r], unused[r]-short-min(rest, 1), p.keptOn(capped.waiting, r)
		if missing := min(max(c.shortfall(), fewer+min(more, 1)), c.target); missing > 0 {
			c.missing = []pieces{{missing, 1}}
		}
		for _, own := range capped.plots {
			kept := p.slots[own.host].Kept[r]
			c.slots = append(c.slots, slotUse{host: own.host, kept: kept, valid: kept, inPieces: kept})
		}
	}
	return &both
}

// unfitFlavors returns the flavors that are allowed and fit no slot, smallest first.
func (c *cappedCoverage) unfitFlavors() []allowedFlavor {
	return slices.DeleteFunc(slices.Clone(c.flavors), func(f allowedFlavor) bool {
		return slices.ContainsFunc(c.plots, func(p plot) bool { return c.holds(p, &f) > 0 })
	})
}

// whatARaiseNeeds names what a pool's slots lack once its cap has been raised or lifted, or is empty.
func (l *Ledger) whatARaiseNeeds(p *pool) string {
	lacking := l.pieceSizes(p, RAM).shape(l.coverage(p, RAM).target)
	if l.capped(p) {
		lacking = l.coverage(p, RAM).capped.room
	}
	for h, slot := range p.slots {
		lacking = lacking.Sub(h.withSharedDisk(slot.space()).Resources)
	}
	var parts []string
	for class, n := range lacking {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%s of %s more", Class(class).format(n), Class(class)))
		}
	}
	return about(parts, "its slots would need %s, which is not free beside their RAM")
}

// cappedRisk is riskReason for a capped pool that is not whole.
func (l *Ledger) cappedRisk(p *pool) string {
	c := l.coverage(p, RAM).capped
	var parts []string
	for class, n := range c.short() {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%s of %s short", Class(class).format(n), Class(class)))
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(p.slots)), func(h *host) bool { return h.usable && !h.takesSlots() }) {
		parts = append(parts, "slots are on a host that is cordoned or at its limit")
	}
	if avoided := l.avoidedSlot(p); avoided != "" {
		parts = append(parts, avoided)
	}
	size := l.pieceSizes(p, RAM).smallest()
	if unfit := c.unfitFlavors(); len(unfit) > 0 {
		parts, size = append(parts, fmt.Sprintf("no slot holds %s, which the cap still allows", unfit[0].Name)), unfit[0].size[MemoryMB]
	}
	if len(parts) == 0 {
		return "all is reserved, but scattered: any one flavor that the cap allows fits, but fewer of some than should"
	}
	return strings.Join(parts, ", ") + ": " + l.whyNoPiece(p, RAM, size)
}
