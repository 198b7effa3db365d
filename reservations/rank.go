package reservations

import (
	"cmp"
	"slices"
)

// tier is how well a host suits a request. Lower tiers come first in the answer.
type tier int8

const (
	tierHeld      tier = iota // The host that a repeated call already holds.
	tierAlternate             // The alternates that a repeated call already has.
	tierSlot                  // The pool's slot alone has the room.
	tierFree                  // There is room without touching a yielding hold.
	tierYielding              // There is room only in other requests' alternates.
	tierMoveSlot              // A move, for which only the pool's slot has room.
	tierDropped               // It has no room for this request.
	tierDuplicate             // Nova has offered its name again.
)

// option is an offered host, weighed for one request.
type option struct {
	*Candidate
	host *host // Nil if the ledger does not know it.
	pool *pool // Nil if the project has nothing in the host's zone.
	tier tier
	// counted is set if the server already counts in that pool.
	counted bool
	// roomy is set if the host has the room whatever its slots and holds, as most do.
	roomy bool
	// inSlot is set if the pool's slot has the room, though the host is ranked in Nova's order.
	inSlot bool
	// planned is set if the host has the place that was kept for this server's evacuation.
	planned bool
	// withheld says why a host that has the room is dropped all the same.
	withheld DropReason
	// preference is the place of the pool among those that the server may draw on.
	preference int
	// order sorts the hosts within tierAlternate and tierSlot, least first.
	order [2]int64
}

// ranker holds the buffers of rank, which a call with thousands of hosts would otherwise allocate.
type ranker struct {
	options []option
	order   []*option
	calls   uint32
}

// rank weighs a call's offered hosts. Its lists are valid until the next call is ranked.
func (l *Ledger) rank(c *call) {
	req, group, repeated := c.Request, c.group, c.repeated
	all := l.resolve(req.Hosts, &c.need)
	in := l.instances[req.Instance]
	var (
		lastZone      *zone
		p             *pool
		counted       bool
		terms         = l.choicesFor(c)
		choices       []choice
		novaHasReason bool
		perTier       [tierDuplicate + 1]int
	)
	for i := range all {
		o := &all[i]
		if h := o.host; h != nil && o.tier != tierDuplicate {
			if h.zone != lastZone {
				lastZone, p = h.zone, l.poolFor(owner{project: req.Project, group: group}, h)
				countsOnlyByItsHold := repeated != nil && len(repeated.Sources) == 0
				counted = in.countsIn(p) && !countsOnlyByItsHold
				choices = terms.in(h.zone)
			}
			o.pool, o.counted = p, counted
			crowded := len(choices) > 0 && l.choose(c, o, choices)
			if !o.roomy || o.pool != nil && o.pool.slots[h] != nil {
				l.weigh(o, c.need)
			}
			if crowded && o.tier != tierDropped {
				o.tier = tierMoveSlot
			}
			if o.tier != tierSlot && o.tier != tierDropped {
				l.guardFreeRoom(c, o)
			}
			if repeated != nil {
				o.preferHeld(repeated)
			}
		}
		perTier[o.tier]++
		novaHasReason = novaHasReason || o.tier == tierSlot && c.novaHasReason(o)
	}
	if c.followsNova = novaHasReason && c.anyHasFreeRoom(all); c.followsNova {
		for i := range all {
			if o := &all[i]; o.tier == tierSlot && c.novaHasReason(o) {
				o.tier, o.inSlot = tierFree, true
				perTier[tierSlot]--
				perTier[tierFree]++
			}
		}
	}

	// A counting sort keeps Nova's order within each tier.
	var next [tierDropped]int
	for t := 1; t < len(next); t++ {
		next[t] = next[t-1] + perTier[t-1]
	}
	ranked := slices.Grow(l.ranker.order[:0], len(all))[:next[tierMoveSlot]+perTier[tierMoveSlot]]
	for i := range all {
		if o := &all[i]; o.tier < tierDropped {
			ranked[next[o.tier]] = o
			next[o.tier]++
		}
	}
	for _, t := range []tier{tierAlternate, tierSlot} {
		slices.SortStableFunc(ranked[next[t-1]:next[t]], func(a, b *option) int {
			return cmp.Or(cmp.Compare(a.preference, b.preference), slices.Compare(a.order[:], b.order[:]))
		})
	}
	l.ranker.order, c.all, c.ranked = ranked, all, ranked
}

// novaHasReason reports whether Nova's order says something about a slot's host that we must not
// overrule while there is free room: the server is in a soft group, or the host is failing builds.
func (c *call) novaHasReason(o *option) bool { return c.SoftGroup || o.FailedBuilds > 0 }

func (c *call) anyHasFreeRoom(all []option) bool {
	return slices.ContainsFunc(all, func(o option) bool {
		return o.tier == tierFree || o.tier == tierSlot && o.host.own(c.need).Fits(o.host.uncontested())
	})
}

// resolve looks the offered hosts up and orders them by weight.
func (l *Ledger) resolve(offered []Candidate, size *space) []option {
	all := slices.Grow(l.ranker.options[:0], len(offered))[:len(offered)]
	l.ranker.options = all
	for i := range offered {
		all[i] = option{Candidate: &offered[i], host: l.nodes[offered[i].Node], tier: tierFree}
	}
	// A loop of its own lets the processor fetch many hosts at once.
	l.ranker.calls++
	sorted, namesRepeat := true, false
	for i := range all {
		sorted = sorted && (i == 0 || offered[i].Weight <= offered[i-1].Weight)
		if h := all[i].host; h == nil {
			namesRepeat = true
		} else {
			namesRepeat = namesRepeat || h.hasSiblings || h.offeredIn == l.ranker.calls
			h.offeredIn, all[i].roomy = l.ranker.calls, h.roomy(size)
		}
	}
	if namesRepeat {
		markDuplicates(all)
	}
	if !sorted {
		slices.SortStableFunc(all, func(a, b option) int { return cmp.Compare(b.Weight, a.Weight) })
	}
	return all
}

// markDuplicates keeps one option per name. An answer names services, not nodes, and Nova
// takes a name for the last node offered under it.
func markDuplicates(all []option) {
	seen := make(map[string]bool, len(all))
	for i := len(all) - 1; i >= 0; i-- {
		if seen[all[i].Host] {
			all[i].tier = tierDuplicate
		}
		seen[all[i].Host] = true
	}
}

// roomy does without branches and copies, which would stall on each host that is not in the cache.
func (h *host) roomy(size *space) bool {
	var least int64
	for c := range size.Resources {
		least = min(least, h.open.Resources[c]-h.slotted.Resources[c]-h.yielding.Resources[c]-size.Resources[c])
	}
	if h.hasExtra && least == 0 {
		hasPlace := h.placeLimit == 0 || h.open.extra.places-h.slotted.extra.places-h.yielding.extra.places > 0
		return hasPlace && size.extra.devices == ""
	}
	return least == 0
}

func (l *Ledger) weigh(o *option, size space) {
	h := o.host
	var slot *Slot
	if o.pool != nil && len(h.slots) > 0 {
		slot = o.pool.slots[h]
	}
	// On a full cloud nearly every host ends here, before any sum in all classes is made.
	if slot == nil && size.Resources[MemoryMB] > max(h.open.Resources[MemoryMB]-h.slotted.Resources[MemoryMB], 0) && !h.lacks[MemoryMB] {
		o.tier = tierDropped
		return
	}
	if size = h.own(size); !size.Fits(h.open) {
		o.tier = tierDropped
		return
	}
	var own space
	if slot != nil {
		own = slot.space()
	}
	free := h.free()
	room := free.Add(own)
	switch {
	case !size.Fits(room):
		o.tier = tierDropped
	case o.counted && !size.Fits(free):
		o.tier = tierMoveSlot
	case o.counted:
		o.tier = tierOf(size, h.uncontested())
	case slot != nil && size.Fits(own):
		o.tier = tierSlot
		o.order = l.tightness(o.pool, slot, size.Resources)
	default:
		o.tier = tierOf(size, h.uncontested().Add(own))
	}
}

func (o *option) withhold(reason DropReason) { o.tier, o.withheld = tierDropped, reason }

// entitled reports whether the pool's commitments allow one more server of this size.
func (o *option) entitled(size Resources) bool {
	return o.pool != nil && !o.counted && o.pool.entitles(size)
}

func tierOf(size, uncontested space) tier {
	if size.Fits(uncontested) {
		return tierFree
	}
	return tierYielding
}

// tightness returns the smallest piece of a slot that holds the request, and the
// whole slot. Breaking the smallest piece leaves the larger ones whole.
func (l *Ledger) tightness(p *pool, slot *Slot, size Resources) [2]int64 {
	r := RAM
	if slot.Kept[RAM] == 0 {
		r = Cores
	}
	left, charge := slot.Kept[r], size.Charge()[r]
	piece := left
	for _, s := range slices.Backward(l.pieceSizes(p, r)) {
		if s.size >= charge && left >= s.size {
			piece, left = s.size, left%s.size
		}
	}
	return [2]int64{piece, slot.Kept[r]}
}

// preferHeld puts the hosts of a repeated call first again. The firm hold's room is the server's own.
func (o *option) preferHeld(hold *Hold) {
	if o.host.id == hold.Host {
		o.tier = tierHeld
	} else if i := slices.IndexFunc(hold.Alternates, func(a Alternate) bool { return a.Host == o.host.id }); i >= 0 && o.tier != tierDropped {
		o.tier, o.preference, o.order = tierAlternate, 0, [2]int64{int64(i)}
	}
}
