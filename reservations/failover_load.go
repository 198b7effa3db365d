package reservations

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// loadPart is a part of a host's protected load that needs its room on one other host: a server, a piece of a slot, or booked room.
type loadPart struct {
	size space
	// pool is nil for booked room, which has the rules of its bookings instead.
	pool   *pool
	booked []*hostRule
	// kept is what a piece stands for.
	kept Amount
	// server is nil for a piece. It has an allocation unless it is asking for a host.
	server     *instance
	allocation *Allocation
	peers      *ServerGroup
	// flavor is set for a server that is asking for a host, and for a server or booked room that has devices.
	flavor *Flavor
	// project is the server's, which in a shared pool may not be the pool's.
	project string
}

func (part *loadPart) isPiece() bool   { return part.server == nil && part.pool != nil }
func (part *loadPart) isLimited() bool { return part.pool != nil && part.pool.limited() }

// hostLoad is a host's protected load. It is remembered until the host or one of its servers changes.
type hostLoad struct {
	parts []loadPart // Largest first.
	sum   space
	// version is as of when the parts were listed.
	version [2]uint64
	// proof is the last one made, as of the spareVersion in provenAt.
	proof    *proof
	provenAt uint64
}

// poolCover says which of a pool's servers are within its commitments.
type poolCover struct {
	version   [2]uint64
	committed Amount
	group     *Group
	// beyond has the youngest servers, if the pool uses more than it has committed.
	beyond map[*instance]struct{}
}

func (l *Ledger) loadsVersion() [2]uint64 { return [2]uint64{l.failover.loadsVersion, l.flavorVersion} }

// forgetLoadsOf notes that an instance, which may be nil, is about to change.
func (l *Ledger) forgetLoadsOf(in *instance) {
	if l.failover.zonesOn == 0 || in == nil {
		return
	}
	for _, a := range in.allocations {
		l.hosts[a.Host].load = nil
	}
	for _, hold := range in.holds {
		if h := l.hosts[hold.Host]; h != nil {
			h.load = nil
		}
	}
}

// reviewCovers forgets the loads of the hosts on which a change to a pool has moved a server into or out of its commitments.
func (l *Ledger) reviewCovers() {
	for p := range l.failover.changedPools {
		old := p.cover
		if p.cover = nil; old.version != l.loadsVersion() {
			continue // No load that is remembered rests on it.
		}
		next := l.coverOf(p)
		for _, beyond := range [][2]*poolCover{{old, next}, {next, old}} {
			for in := range beyond[0].beyond {
				if _, still := beyond[1].beyond[in]; !still {
					l.forgetLoadsOf(in)
				}
			}
		}
		if old.committed != next.committed || old.group != next.group {
			for in := range p.instances {
				l.forgetLoadsOf(in)
			}
			for h := range p.slots {
				h.load = nil
			}
		}
	}
	clear(l.failover.changedPools)
}

// coverOf lets the oldest servers have the commitments, so that a further server never costs a running one its protection.
func (l *Ledger) coverOf(p *pool) *poolCover {
	if p.cover != nil && p.cover.version == l.loadsVersion() {
		return p.cover
	}
	left := p.committed()
	p.cover = &poolCover{version: l.loadsVersion(), committed: left}
	if left.IsZero() {
		return p.cover
	}
	p.cover.group = l.groupOf(p)
	if p.used[RAM] <= left[RAM] || p.used[Cores] <= left[Cores] {
		return p.cover
	}
	p.cover.beyond = map[*instance]struct{}{}
	for _, in := range slices.SortedFunc(maps.Keys(p.instances), oldestFirst) {
		uses := in.counts[slices.IndexFunc(in.counts, func(c count) bool { return c.pool == p })].amount
		if uses[RAM] <= left[RAM] || uses[Cores] <= left[Cores] {
			left = left.sub(uses)
		} else {
			p.cover.beyond[in] = struct{}{}
		}
	}
	return p.cover
}

// protects reports whether a zone with failover protects a server that counts in a pool.
func (l *Ledger) protects(z *zone, p *pool, in *instance) bool {
	if p == nil {
		return false
	}
	cover := l.coverOf(p)
	_, isBeyond := cover.beyond[in]
	return z.protect == ProtectAll || !cover.committed.IsZero() && !isBeyond
}

// loadOf returns the protected load of a host in a zone with failover.
func (l *Ledger) loadOf(h *host) *hostLoad {
	if len(l.failover.changedPools) > 0 {
		l.reviewCovers()
	}
	if h.load != nil && h.load.version == l.loadsVersion() {
		return h.load
	}
	if l.tx != nil {
		l.tx.checkpoint()
	}
	load := &hostLoad{version: l.loadsVersion(), parts: make([]loadPart, 0, len(h.slots)+len(h.allocations)/2)}
	addServer := func(a *Allocation, in *instance) {
		if p := l.poolFor(a.owner(), h); l.protects(h.zone, p, in) && !l.isBookedOn(h, in.id) {
			part := loadPart{size: a.space(), pool: p, server: in, allocation: a, project: a.Project, peers: l.failover.groupOf[in.id]}
			if a.Extra.devices != "" {
				if f, known := l.flavorOf(a); known && f.hasDevices { // Another host may have other cards that will do.
					part.size, part.flavor = l.need(f, a.Size), new(f)
				}
			}
			load.parts = append(load.parts, part)
		}
	}
	for _, a := range h.allocations {
		if in := l.instances[a.Instance()]; l.staysOn(h, in, a) {
			addServer(a, in)
		}
	}
	for _, hold := range h.unclaimed {
		if in := l.instances[hold.Instance]; hold.Ended == "" && !in.isLeaving(h) {
			addServer(hold.asAllocation(), in)
		}
	}
	for _, slot := range h.slots {
		load.parts = l.appendPieces(load.parts, h, slot)
	}
	load.parts = l.appendBooked(load.parts, h)
	slices.SortFunc(load.parts, largerPartFirst)
	for i := range load.parts {
		load.sum = load.sum.Add(load.parts[i].size)
	}
	h.load = load
	return load
}

func (h *Hold) asAllocation() *Allocation {
	return &Allocation{Host: h.Host, Consumer: h.Instance, Size: h.Size, Extra: h.Extra, Project: h.Project, Group: h.Group, Pool: h.Pool}
}

// staysOn reports whether an allocation is that of a server which is neither gone nor on its way to other room.
func (l *Ledger) staysOn(h *host, in *instance, a *Allocation) bool {
	switch {
	case a.Moving != "" || in.server != nil && in.server.Status == "DELETED":
		return false
	case len(in.allocations) > 1 && l.evacuatedFrom(in, h):
		return false
	case len(in.holds) == 0:
		return true
	}
	latest := in.holds[len(in.holds)-1]
	countsByItsHold := latest.Host == h.id && latest.State == Held && latest.Ended == ""
	return !in.isLeaving(h) && !countsByItsHold
}

// isLeaving reports whether the latest hold of a server that has some takes it from a host to other room.
func (in *instance) isLeaving(h *host) bool {
	latest := in.holds[len(in.holds)-1]
	return latest.Ended == "" && latest.Host != h.id && slices.Contains(latest.Sources, h.id)
}

// appendPieces cuts a slot into pieces. Where it stands for both RAM and cores, the same room serves both.
func (l *Ledger) appendPieces(parts []loadPart, h *host, slot *Slot) []loadPart {
	p, left := l.pools[slot.Pool], slot.Kept
	g, room := l.coverOf(p).group, slot.space()
	for _, r := range allResources {
		for _, cut := range l.pieceSizes(p, r).cut(left[r]) {
			for range cut.count {
				kept := amountOf(r, cut.size)
				size := h.shape(g, kept)
				if l.capped(p) { // Its pieces share what the slot has, which is less than their shapes.
					size = room.scaled(kept, left).min(room)
					room = room.Sub(size)
				}
				if r == RAM && left[Cores] > 0 {
					kept[Cores] = min(left[Cores], h.amountIn(g, Cores, size))
				}
				parts, left = append(parts, loadPart{size: size, pool: p, kept: kept}), left.sub(kept)
			}
		}
	}
	return parts
}

// largerPartFirst is a total order, so that every replica makes the same plan.
func largerPartFirst(a, b loadPart) int {
	if order := slices.Compare(b.size.Resources[:], a.size.Resources[:]); order != 0 {
		return order
	}
	if a.server != nil && b.server != nil {
		return cmp.Compare(a.server.id, b.server.id)
	}
	if a.pool == nil || b.pool == nil {
		return falseFirst(a.pool == nil, b.pool == nil)
	}
	return cmp.Or(falseFirst(a.server == nil, b.server == nil), comparePools(a.pool, b.pool))
}

// sizeOn is the room that the part would take on a host.
func (l *Ledger) sizeOn(h *host, part *loadPart) space {
	if part.isPiece() && !l.capped(part.pool) {
		return h.shape(l.groupOf(part.pool), part.kept)
	}
	if part.flavor != nil {
		return h.withAnyCard(*part.flavor, part.size)
	}
	return h.own(part.size)
}

// suitsPart reports whether Nova, or the planner, would put the part on a host that had the room.
func (l *Ledger) suitsPart(h *host, part *loadPart) bool {
	p := part.pool
	// Room that is copied as it stands names the kinds of cards that its present host has.
	if isCopied := p == nil && part.flavor == nil || part.isPiece() && l.capped(p); isCopied && !h.hasDevicesFor(part.size) {
		return false
	}
	if p == nil {
		return !slices.ContainsFunc(part.booked, func(r *hostRule) bool { return r.unsuited(h) != objection{} })
	}
	if part.isPiece() {
		r := RAM
		if part.kept[RAM] == 0 {
			r = Cores
		}
		return l.suits(p, h) && !l.avoids(p, h) && h.pieceSizes(l.groupOf(p), r).largest() >= part.kept[r]
	}
	size, tenant := h.own(part.size), l.tenantOf(p)
	if part.project != p.key.Project {
		tenant = new(l.tenantOfSharer(part.project))
	}
	if size.Charge() != part.size.Charge() || !size.Resources.Fits(h.facts.Inventory.MaxUnit) || !h.hasDevicesFor(part.size) || !tenant.mayUse(h) {
		return false
	}
	return !part.peers.tiesDown() && l.acceptsServer(h, part)
}

// acceptsServer reports whether a server's flavor allows a host. Nova still holds a server to a flavor that has been
// deleted. We no longer know what that required, so the host must have the custom traits of the server's present one.
func (l *Ledger) acceptsServer(h *host, part *loadPart) bool {
	if part.flavor != nil {
		return h.accepts(*part.flavor)
	}
	a := part.allocation
	if h.pieceSizes(l.groups[l.presentGroup(a.Group)], RAM).largest() >= a.Size.Charge()[RAM] {
		return true // It takes every flavor of the group up to that size, which is remembered.
	}
	if f, known := l.flavorOf(a); known {
		return h.accepts(f)
	}
	return !slices.ContainsFunc(l.hosts[a.Host].facts.Inventory.Traits, func(trait string) bool {
		return strings.HasPrefix(trait, "CUSTOM_") && !h.facts.hasTrait(trait)
	})
}
