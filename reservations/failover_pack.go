package reservations

import (
	"cmp"
	"slices"
)

// packing lays the parts of one host's load onto other hosts, each on the first that takes it. It writes nothing.
type packing struct {
	*Ledger
	from  *host
	parts []loadPart
	hosts []*host
	// taken is by index in hosts, as far as any is used. to is by index in parts, and nil where a part has no place.
	taken []space
	to    []*host
	left  int
}

func (l *Ledger) pack(from *host, parts []loadPart, hosts []*host, room func(*host) space) *packing {
	p := &packing{Ledger: l, from: from, parts: parts, hosts: slices.Clip(hosts), to: make([]*host, len(parts)), left: len(parts)}
	p.fill(room)
	return p
}

// fill places the parts that have no place yet.
func (p *packing) fill(room func(*host) space) {
	for i := range p.parts {
		for at := 0; at < len(p.hosts) && p.to[i] == nil; at++ {
			if h := p.hosts[at]; p.fits(i, h, room(h).Sub(p.takenAt(at))) {
				p.assign(i, at)
			}
		}
	}
}

func (p *packing) takenAt(at int) space {
	if at < 0 || at >= len(p.taken) {
		return space{}
	}
	return p.taken[at]
}

func (p *packing) take(at int, size space) {
	for len(p.taken) <= at {
		p.taken = append(p.taken, space{})
	}
	p.taken[at] = p.taken[at].Add(size)
}

func (p *packing) assign(i, at int) {
	p.take(at, p.sizeOn(p.hosts[at], &p.parts[i]))
	p.to[i], p.left = p.hosts[at], p.left-1
}

// indexOf adds a host to the list if it is not there yet.
func (p *packing) indexOf(h *host) int {
	if at := slices.Index(p.hosts, h); at >= 0 {
		return at
	}
	p.hosts = append(p.hosts, h)
	return len(p.hosts) - 1
}

func (p *packing) fits(i int, h *host, room space) bool {
	part := &p.parts[i]
	return part.size.ram() <= room.ram() && p.sizeOn(h, part).Fits(room) && p.allows(i, h)
}

// allows reports whether a part may go to a host, beside those that the packing has put there.
func (p *packing) allows(i int, h *host) bool {
	part := &p.parts[i]
	if h == p.from || !p.suitsPart(h, part) {
		return false
	}
	beside := func(isPeer func(*loadPart) bool) (n int64) {
		for j, to := range p.to {
			if to == h && isPeer(&p.parts[j]) {
				n++
			}
		}
		return n
	}
	if g := part.peers; g != nil && g.MostPerHost > 0 && p.peersOn(h, g, part.server)+beside(func(o *loadPart) bool { return o.peers == g }) >= g.MostPerHost {
		return false
	}
	return !part.isLimited() || p.placesLeft(part.pool, h) > beside(func(o *loadPart) bool { return o.pool == part.pool })
}

// placesLeft is how many more servers or pieces a pool with a limit per host may have on one.
func (l *Ledger) placesLeft(p *pool, h *host) int64 {
	left := (l.mostOn(p, h, RAM) - p.slot(h).Kept[RAM]) / max(l.pieceSizes(p, RAM).largest(), 1)
	for _, place := range h.places() {
		if l.instances[place.Instance].countsIn(p) {
			left--
		}
	}
	return left
}

// split returns the parts that have a place, and those that have none.
func (p *packing) split() (placed, left []loadPart) {
	for i, part := range p.parts {
		if p.to[i] != nil {
			placed = append(placed, part)
		} else {
			left = append(left, part)
		}
	}
	return placed, left
}

func sharedSpare(h *host) space  { return h.spare.shared() }
func spareAndFree(h *host) space { return h.spare.shared().Add(h.free().floor()) }
func emptyRoom(h *host) space    { return h.facts.Inventory.space() }

// spareHosts returns the hosts whose shared spare can be counted on, the one with most first.
func (l *Ledger) spareHosts(z *zone) []*host {
	if version := [2]uint64{l.failover.spareVersion, l.flavorVersion}; z.spareHostsAt != version {
		hosts := slices.DeleteFunc(l.carriersIn(z), func(h *host) bool { return !h.takesSlots() || h.spare.shared().IsZero() })
		slices.SortStableFunc(hosts, func(a, b *host) int { return cmp.Compare(b.spare.Size[MemoryMB], a.spare.Size[MemoryMB]) })
		z.spareHosts, z.spareHostsAt = hosts, version
	}
	return z.spareHosts
}

// packInSpare fills the largest spare first, which lets a trim give up the small ones. If
// that leaves parts over, it tries the other way round, which wastes less of the small ones.
func (l *Ledger) packInSpare(from *host, parts []loadPart) *packing {
	hosts := l.spareHosts(from.zone)
	p := l.pack(from, parts, hosts, sharedSpare)
	if p.left > 0 && len(hosts) > 1 {
		reversed := slices.Clone(hosts)
		slices.Reverse(reversed)
		if tighter := l.pack(from, parts, reversed, sharedSpare); tighter.left == 0 {
			return tighter
		}
	}
	return p
}

// proof says how far the spare could take a load.
type proof struct {
	// lacking has the parts without a place, but for the unprotectable ones, which would have none in an empty zone either.
	lacking, unprotectable []loadPart
}

var allPlaced = &proof{}

func (p *proof) protected() bool { return len(p.lacking) == 0 }

// plan packs all that can be protected into the spare, and returns the rest too.
func (l *Ledger) plan(from *host, parts []loadPart) (p *packing, unprotectable []loadPart) {
	if p = l.packInSpare(from, parts); p.left == 0 {
		return p, nil
	}
	if inEmptyZone := l.pack(from, parts, from.zone.ordered(), emptyRoom); inEmptyZone.left > 0 {
		parts, unprotectable = inEmptyZone.split()
		p = l.packInSpare(from, parts)
	}
	return p, unprotectable
}

// atRisk returns the parts of a host's load that the shared spare is for. On a host that is out of
// service, those are the servers that have no place of their own yet. Its slots are the planner's business.
func (l *Ledger) atRisk(h *host) []loadPart {
	parts := l.loadOf(h).parts
	if h.usable {
		return parts
	}
	return slices.DeleteFunc(slices.Clone(parts), func(part loadPart) bool { return part.server == nil || l.hasPlace(&part) })
}

// hasPlace reports whether a server has a planned place that Nova would still accept. The
// place's host may since have lost a trait, say, or got another member of the server's group.
func (l *Ledger) hasPlace(part *loadPart) bool {
	h := l.failover.placeOf[part.server.id]
	if h == nil || !h.takesSlots() || !l.suitsPart(h, part) {
		return false
	}
	g := part.peers
	return g == nil || g.MostPerHost == 0 || l.peersOn(h, g, part.server) < g.MostPerHost
}

// prove finds out whether a host is protected.
func (l *Ledger) prove(h *host) *proof {
	load := l.loadOf(h)
	if load.proof != nil && load.provenAt == l.failover.spareVersion {
		return load.proof
	}
	if l.tx != nil {
		l.tx.checkpoint()
	}
	found := allPlaced
	if p, unprotectable := l.plan(h, l.atRisk(h)); p.left > 0 || unprotectable != nil {
		found = &proof{unprotectable: unprotectable}
		_, found.lacking = p.split()
	}
	if restsOnOtherHosts := slices.ContainsFunc(load.parts, loadPart.hasPeers); !restsOnOtherHosts {
		load.proof, load.provenAt = found, l.failover.spareVersion
	}
	return found
}

func (part loadPart) hasPeers() bool { return part.peers != nil || part.isLimited() }
