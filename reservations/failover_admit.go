package reservations

import "slices"

// This file has what failover asks of new commitments and bookings, and of the estimates of how much would fit.

// protectsNewSlots grows the spare for the slots and booked room that were placed since a savepoint, and reports whether it takes them all.
func (tx *Tx) protectsNewSlots(z *zone, since savepoint) bool {
	if !z.hasFailover() {
		return true
	}
	var hosts []*host
	for i, w := range tx.done[since.writes:] {
		host, now := reservedBy(w)
		if _, was := reservedBy(tx.undo[since.writes+i]); !now.Fits(was) && tx.hosts[host].zone == z {
			hosts = append(hosts, tx.hosts[host])
			tx.loadOf(tx.hosts[host])
		}
	}
	slices.SortFunc(hosts, heavierFirst)
	for _, h := range slices.Compact(hosts) {
		if !tx.prove(h).protected() && !tx.growFor(h, tx.atRisk(h), false) {
			tx.unprotectedSlots = true
			return false
		}
		tx.countOnSpare(h)
	}
	return true
}

// reservedBy returns the room that a write of a slot or of booked room leaves on a host. For other writes it is zero.
func reservedBy(w Write) (host string, room space) {
	switch r := w.Record.(type) {
	case *Slot:
		host, room = r.Host, r.space()
	case *BookedRoom:
		host, room = r.Host, space{r.Size, r.Extra}
	}
	if w.Remove {
		return host, space{}
	}
	return host, room
}

// sparingTheEmptiest returns the ways to search a zone with failover for new slots that leave its spare the most room to grow.
func (l *Ledger) sparingTheEmptiest(z *zone, where search) []search {
	if !z.hasFailover() {
		return nil
	}
	hosts := l.emptiestFirst(z)
	if len(hosts) == 0 {
		return nil
	}
	where.hosts = without(slices.Clone(where.hosts), hosts[0])
	return []search{where, where.packing()}
}

// spareToCome estimates the free room, by host, that the spare would need on top if all free room were committed.
func (l *Ledger) spareToCome(z *zone) map[*host]space {
	if !z.hasFailover() || len(z.hosts) == 1 {
		return nil
	}
	hosts, hostsWith := l.emptiestFirst(z), hostsByKindOfCard(z)
	var wanted space
	for _, h := range hosts {
		// The host's own spare is counted in since it is lost with the host.
		wanted = wanted.max(l.loadOf(h).sum.Add(spareAndFree(h)))
	}
	for _, h := range l.spareHosts(z) {
		wanted = wanted.Sub(h.spare.shared()).floor()
	}
	// Load on cards that no other host has may be unprotectable, so neither they nor the RAM beside them are held back.
	hasOwnKind := map[*host]bool{}
	for kind, with := range hostsWith {
		if len(with) == 1 {
			wanted.extra, hasOwnKind[with[0]] = wanted.extra.Sub(oneKind(kind, wanted.extra.Of(kind))), true
		}
	}
	if len(hasOwnKind) > 0 {
		slices.SortStableFunc(hosts, func(a, b *host) int { return falseFirst(hasOwnKind[a], hasOwnKind[b]) })
	}
	toCome := map[*host]space{}
	for _, h := range hosts {
		if wanted.ram() == 0 { // The hosts that gave the RAM may have had too few cards.
			wanted = space{extra: wanted.extra.withoutPlaces()}
		}
		if wanted.IsZero() {
			break
		}
		toCome[h] = wanted.min(h.free().floor())
		wanted = wanted.Sub(toCome[h])
	}
	return toCome
}

func hostsByKindOfCard(z *zone) map[string][]*host {
	hosts := map[string][]*host{}
	for _, h := range z.hosts {
		if len(h.kinds) > 0 && h.takesSlots() {
			for kind := range emptyRoom(h).extra.withoutPlaces().All() {
				hosts[kind] = append(hosts[kind], h)
			}
		}
	}
	return hosts
}
