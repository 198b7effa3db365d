package reservations

import "slices"

// When a host goes out of service, the plan that proved it protected is carried out in the same change: each server
// gets a place of its own, cut out of the shared spare, and each piece of a slot moves. So the order in which
// Nova asks for the servers cannot matter, and what is left of the spare can wait for the next failure.

// serveEvacuees is the step of settle that comes before any pool is repaired.
func (tx *Tx) serveEvacuees() {
	zones, _ := tx.failoverZonesTouched()
	for _, z := range zones {
		tx.placeEvacuees(z)
	}
}

// placeEvacuees gives the protected servers of a zone's failed hosts their places, and takes back those that are of no use.
func (tx *Tx) placeEvacuees(z *zone) {
	for _, h := range tx.carriersIn(z) {
		for _, place := range h.places() {
			if part := tx.partOf(tx.failedHome(place.Instance), tx.instances[place.Instance]); part == nil || !tx.hasPlace(part) {
				tx.givePlaceBack(place.Instance)
			}
		}
	}
	failures := 0
	for _, h := range z.ordered() {
		if !h.usable && failures < mostFailuresInPassing && !tx.failOver(h) {
			failures++
		}
	}
	if len(tx.calendars) > 0 {
		for _, h := range z.ordered() {
			if !h.usable {
				tx.moveBookingsIntoSpare(h)
			}
		}
	}
}

// failedHome returns the host that is out of service and has a protected server on it, or nil.
func (l *Ledger) failedHome(server string) *host {
	in := l.instances[server]
	if in == nil {
		return nil
	}
	hasFailedWithIt := func(h *host) bool { return h != nil && !h.usable && l.partOf(h, in) != nil }
	for _, a := range in.allocations {
		if h := l.hosts[a.Host]; hasFailedWithIt(h) {
			return h
		}
	}
	for _, hold := range in.holds { // The host may have failed before we read the server's allocation.
		if h := l.hosts[hold.Host]; hasFailedWithIt(h) {
			return h
		}
	}
	return nil
}

// partOf returns a server's part in the protected load of a host, or nil. The host may be nil.
func (l *Ledger) partOf(h *host, in *instance) *loadPart {
	if h == nil || !h.zone.hasFailover() {
		return nil
	}
	parts := l.loadOf(h).parts
	if i := slices.IndexFunc(parts, func(part loadPart) bool { return part.server == in }); i >= 0 {
		return &parts[i]
	}
	return nil
}

// takePlace removes a server's place, if it has one, and returns its host and its room, which is now free.
func (tx *Tx) takePlace(server string) (*host, space) {
	h := tx.failover.placeOf[server]
	if h == nil {
		return nil, space{}
	}
	places := h.places()
	i := slices.IndexFunc(places, func(p PlannedPlace) bool { return p.Instance == server })
	tx.setSpare(h, h.spare.shared(), slices.Delete(slices.Clone(places), i, i+1))
	return h, places[i].space()
}

func (tx *Tx) givePlaceBack(server string) {
	if h, size := tx.takePlace(server); h != nil {
		tx.setShared(h, h.spare.shared().Add(size))
	}
}

// failOver finds places for the load of a host that is out of service, and reports whether every server has one.
func (tx *Tx) failOver(from *host) bool {
	if len(from.allocations)+len(from.slots) == 0 {
		return true
	}
	servers := tx.atRisk(from)
	parts := append(slices.Clone(servers), tx.displacedPieces(from)...)
	if len(parts) == 0 {
		return true
	}
	slices.SortFunc(parts, largerPartFirst)
	p, _ := tx.plan(from, parts)
	if p.left > 0 { // The host was exposed. Its servers come first, and its pools get what they leave.
		tx.growFor(from, servers, true)
		p, _ = tx.plan(from, servers)
	}
	for i, to := range p.to {
		part := &p.parts[i]
		if to == nil || part.pool == nil {
			continue
		}
		size := tx.sizeOn(to, part)
		left := to.spare.shared().Sub(size)
		if part.server != nil {
			tx.setSpare(to, left, append(slices.Clone(to.places()), PlannedPlace{part.server.id, size.Resources, size.extra}))
			// Another replica may be answering for this server, or giving it another place.
			tx.alsoNeeds = append(tx.alsoNeeds, key("server", part.server.id), spareScope(from.zone))
			continue
		}
		tx.setShared(to, left)
		slot := part.pool.slot(to)
		slot.Kept = slot.Kept.Add(part.kept)
		grown := slot.space().Add(size)
		if !tx.capped(part.pool) { // Pieces that lie together may be cut as one larger piece, for flavors that need more of some class.
			grown = grown.max(to.shape(tx.groupOf(part.pool), slot.Kept).min(slot.space().Add(to.free())))
		}
		slot.resize(grown)
		tx.put(&slot)
		tx.toRepair = append(tx.toRepair, part.pool)
	}
	return p.left == 0
}

// displacedPieces returns the pieces on a failed host that their pools still lack, and its booked room.
func (l *Ledger) displacedPieces(h *host) (pieces []loadPart) {
	short := map[*pool]Amount{}
	for _, part := range l.loadOf(h).parts {
		if part.pool == nil {
			pieces = append(pieces, part)
		}
		if !part.isPiece() {
			continue
		}
		lacks, seen := short[part.pool]
		if !seen {
			lacks = l.coverages(part.pool).shortfall()
		}
		if !lacks.min(part.kept).IsZero() {
			pieces = append(pieces, part)
		}
		short[part.pool] = lacks.sub(part.kept).floor()
	}
	return pieces
}
