package reservations

import (
	"cmp"
	"slices"
)

// The budgets of failover. What one change leaves undone, the next pass of its loop does.
const (
	// mostProvenInPassing bounds the changed hosts that one settle looks at.
	mostProvenInPassing = 64
	// A search that fails has seen the whole zone. These bound such searches in one settle and in one pass.
	mostFailuresInPassing, mostFailuresPerPass = 4, 32
	// mostWatched is the length of a watchlist.
	mostWatched = 8
	// More spare room changes the order in which it is filled, which now and then calls for yet a little more.
	mostGrowthRounds = 3
)

// KeepSpare grows a zone's spare until every host is protected, or there is no more room.
func (tx *Tx) KeepSpare(zone string) {
	tx.begin(StepPlan)
	z := tx.zones[zone]
	if !z.hasFailover() || tx.Stage() < Planning {
		return
	}
	tx.placeEvacuees(z)
	hosts := tx.heaviestFirst(z)
	tx.protectHosts(hosts, mostFailuresPerPass)
	tx.addMargin(z, hosts)

	w := &watchlist{Zone: zone, Hosts: []string{}}
	for _, protected := range []bool{false, true} {
		for _, h := range hosts {
			if len(w.Hosts) < mostWatched && tx.prove(h).protected() == protected {
				w.Hosts = append(w.Hosts, h.id)
			}
		}
	}
	slices.Sort(w.Hosts)
	tx.put(w)
}

// heaviestFirst returns the hosts that have protected load.
func (l *Ledger) heaviestFirst(z *zone) []*host {
	hosts := slices.DeleteFunc(slices.Clone(z.ordered()), func(h *host) bool { return len(l.loadOf(h).parts) == 0 })
	slices.SortFunc(hosts, heavierFirst)
	return hosts
}

// heavierFirst compares hosts whose loads have just been worked out.
func heavierFirst(a, b *host) int {
	if order := cmp.Compare(b.load.sum.ram(), a.load.sum.ram()); order != 0 {
		return order
	}
	return compareHosts(a, b)
}

// protectHosts gets each host as much protection as it can, and gives up after so many have stayed exposed.
func (tx *Tx) protectHosts(hosts []*host, mostFailures int) {
	for _, h := range hosts {
		if mostFailures > 0 && h.usable && !tx.prove(h).protected() && !tx.growFor(h, tx.atRisk(h), true) {
			mostFailures--
		}
	}
}

// growFor turns free room into spare until it takes these parts of a host's load, and reports whether it does.
// If it cannot, it keeps what it has found and, with gather set, the room that is nearest to holding the rest.
func (tx *Tx) growFor(from *host, parts []loadPart, gather bool) bool {
	for round := 0; ; round++ {
		p, _ := tx.plan(from, parts)
		if p.left == 0 || round == mostGrowthRounds {
			return p.left == 0
		}
		tx.checkpoint()
		withRoom := tx.emptiestFirst(from.zone)
		p.fill(spareAndFree) // Growing where there is spare already keeps it together.
		p.spillOver(withRoom)
		if gather {
			p.gather(withRoom)
		}
		for at, taken := range p.taken {
			h := p.hosts[at]
			tx.setShared(h, h.spare.shared().max(taken.min(spareAndFree(h))))
		}
		if p.left > 0 {
			return false
		}
	}
}

// emptiestFirst returns the hosts that have, or could have, spare room.
func (l *Ledger) emptiestFirst(z *zone) (hosts []*host) {
	for _, h := range z.ordered() {
		if (h.open.ram() > h.slotted.ram() || h.spare != nil) && h.takesSlots() {
			hosts = append(hosts, h)
		}
	}
	slices.SortStableFunc(hosts, func(a, b *host) int { return cmp.Compare(b.spareAndFreeRAM(), a.spareAndFreeRAM()) })
	return hosts
}

func (h *host) spareAndFreeRAM() int64 {
	return h.open.ram() - h.slotted.ram() + h.spare.shared().ram()
}

// spillOver places what is left in the free room of further hosts.
func (p *packing) spillOver(emptiestFirst []*host) {
	for i := range p.parts {
		for _, h := range emptiestFirst {
			if p.to[i] != nil || h.spareAndFreeRAM() < p.parts[i].size.ram() {
				break
			}
			if p.fits(i, h, spareAndFree(h).Sub(p.takenAt(slices.Index(p.hosts, h)))) {
				p.assign(i, p.indexOf(h))
			}
		}
	}
}

// mostGatheringSites bounds the hosts that are weighed for each part that has no place.
const mostGatheringSites = 64

// gather takes, for each part that is left, the room of the host that is nearest to holding it. On a full cloud room is
// freed a little at a time, and strangers would have each bit before a large server's worth came together.
func (p *packing) gather(emptiestFirst []*host) {
	for i := range p.parts {
		if p.to[i] != nil {
			continue
		}
		var best *host
		var most int64
		for _, h := range emptiestFirst[:min(len(emptiestFirst), mostGatheringSites)] {
			taken := p.takenAt(slices.Index(p.hosts, h))
			if room := h.spareAndFreeRAM() - taken.ram(); room > most && p.fits(i, h, p.mayBeFreed(h).Sub(taken)) {
				best, most = h, room
			}
		}
		if best != nil {
			p.take(p.indexOf(best), p.sizeOn(best, &p.parts[i]))
		}
	}
}

// mayBeFreed is the room of a host that no pool would keep when it is freed.
func (l *Ledger) mayBeFreed(h *host) space {
	room := emptyRoom(h).Sub(h.slotted).Add(h.spare.shared())
	for _, part := range l.loadOf(h).parts {
		if part.server != nil && !part.pool.committed().IsZero() {
			room = room.Sub(part.size)
		}
	}
	return room
}

// Loads change a little with each boot, as a slot's pieces and a server's size differ, and on a full cloud the spare cannot
// grow when they do. So its largest part takes what free room lies beside it, up to a quarter more than the largest load.
func withMargin(load space) space { return load.scaled(Amount{RAM: 5}, Amount{RAM: 4}) }

func (l *Ledger) largestLoad(hosts []*host) (largest space) {
	for _, h := range hosts {
		if h.usable {
			largest = largest.max(l.protectableLoad(h))
		}
	}
	return largest
}

func (l *Ledger) protectableLoad(h *host) space {
	sum := l.loadOf(h).sum
	for _, part := range l.prove(h).unprotectable {
		sum = sum.Sub(part.size)
	}
	return sum
}

func (tx *Tx) addMargin(z *zone, heaviestFirst []*host) {
	if hosts := tx.spareHosts(z); len(hosts) > 0 {
		h := hosts[0]
		tx.setShared(h, h.spare.shared().max(h.own(withMargin(tx.largestLoad(heaviestFirst))).min(spareAndFree(h))))
	}
	tx.addRoomForABoot(heaviestFirst[:min(len(heaviestFirst), mostWatched)])
}

// addRoomForABoot gathers room for one more large server beside each of the heaviest loads, if that adds no more than two
// thirds of the largest. An entitled boot that no slot holds may take spare room, and its pool gives back only fragments.
func (tx *Tx) addRoomForABoot(heaviest []*host) {
	var boot loadPart
	most := tx.largestLoad(heaviest).ram() * 2 / 3
	for _, h := range heaviest {
		if !tx.prove(h).protected() {
			return
		}
		if len(tx.prove(h).unprotectable) > 0 {
			continue
		}
		for _, part := range tx.loadOf(h).parts {
			if part.size.ram() > boot.size.ram() && part.size.ram() <= most && !part.hasPeers() && part.pool != nil && !part.pool.committed().IsZero() {
				boot = part
			}
		}
	}
	for _, h := range heaviest {
		if boot.pool != nil && h.usable && !tx.growFor(h, withPart(tx.atRisk(h), boot), true) {
			return
		}
	}
}

// withPart returns a longer list, in order.
func withPart(parts []loadPart, part loadPart) []loadPart {
	at, _ := slices.BinarySearchFunc(parts, part, largerPartFirst)
	return slices.Insert(slices.Clone(parts), at, part)
}

// TrimSpare gives up the spare room that no host's load needs, apart from the margin. It packs every load of the zone.
func (tx *Tx) TrimSpare(zone string) {
	tx.begin(StepPlan)
	z := tx.zones[zone]
	if !z.hasFailover() {
		return
	}
	loaded, needed := tx.heaviestFirst(z), map[*host]space{}
	exposed := func() (n int) {
		for _, h := range loaded {
			if !tx.prove(h).protected() {
				n++
			}
		}
		return n
	}
	if exposed() > 0 {
		return // What looks unused may be what is being gathered.
	}
	for _, h := range loaded {
		tx.checkpoint()
		p, _ := tx.plan(h, tx.atRisk(h))
		for at, taken := range p.taken {
			needed[p.hosts[at]] = needed[p.hosts[at]].max(taken)
		}
	}
	start := tx.savepoint()
	for _, h := range tx.carriersIn(z) {
		if keep := h.spare.shared().min(needed[h]); keep != h.spare.shared() {
			tx.setShared(h, keep)
			tx.vacated = append(tx.vacated, h)
		}
	}
	if tx.addMargin(z, loaded); exposed() > 0 { // With other sizes, the spare is filled in another order.
		tx.rollback(start)
	}
	tx.alsoNeeds = append(tx.alsoNeeds, loadScope(z))
}

// yieldSpare is the first step of settle. On a host that has become overfull, the spare goes before any slot does.
func (tx *Tx) yieldSpare() {
	if len(tx.failover.carriers) == 0 {
		return
	}
	for h := range tx.touched.hosts {
		switch over := h.mustGive(space{}); {
		case h.spare == nil:
		case !h.zone.hasFailover():
			tx.setSpare(h, space{}, nil)
		case !over.IsZero():
			tx.setShared(h, h.spare.shared().Sub(over).floor())
			for len(h.places()) > 0 && !h.mustGive(space{}).min(h.spare.placed()).IsZero() {
				tx.setSpare(h, h.spare.shared(), h.places()[:len(h.places())-1])
			}
		}
	}
}

// failoverZonesTouched returns the zones with failover in which the decision has changed a host, and those hosts.
func (tx *Tx) failoverZonesTouched() (zones []*zone, hosts []*host) {
	if tx.failover.zonesOn == 0 {
		return nil, nil
	}
	for h := range tx.touched.hosts {
		if h.zone.hasFailover() {
			hosts = append(hosts, h)
		}
	}
	slices.SortFunc(hosts, compareHosts)
	for _, h := range hosts {
		if !slices.Contains(zones, h.zone) {
			zones = append(zones, h.zone)
		}
	}
	return zones, hosts[:min(len(hosts), mostProvenInPassing)]
}

// mendSpare is the last step of settle. It protects the hosts whose load has changed and, if there is new
// room or less spare, those on the watchlist. So no stranger sees room free that an exposed host needs.
func (tx *Tx) mendSpare(roomWasFreed bool) {
	zones, hosts := tx.failoverZonesTouched()
	for _, z := range zones {
		if w := tx.failover.watchlists[z.name]; w != nil && (roomWasFreed || tx.spareShrank) {
			for _, id := range w.Hosts {
				if h := tx.hosts[id]; h != nil && h.zone == z && !slices.Contains(hosts, h) {
					hosts = append(hosts, h)
				}
			}
		}
	}
	for _, h := range hosts {
		tx.loadOf(h)
	}
	slices.SortFunc(hosts, heavierFirst)
	tx.protectHosts(hosts, mostFailuresInPassing)
}

// withSpareAsFree lets work use a zone's shared spare as free room, and keeps what is left of it.
func (tx *Tx) withSpareAsFree(z *zone, work func()) {
	hosts := tx.spareHosts(z)
	records := make([]*Spare, len(hosts))
	for i, h := range hosts {
		records[i] = h.spare
		tx.put(&Spare{Host: h.id, Places: h.places()})
	}
	work()
	for i, h := range hosts {
		was := records[i].shared()
		left := was.min(h.free().floor())
		tx.put(&Spare{Host: h.id, Size: was.Resources, Extra: was.extra, Places: h.places()})
		tx.setShared(h, left)
	}
}

// repairFromSpare gives a pool that has lost slots, and found no free room, the shared spare. The promise outranks the protection.
func (tx *Tx) repairFromSpare(p *pool) {
	z := tx.zones[p.key.Zone]
	if !z.hasFailover() || tx.coverages(p).shortfall().IsZero() || !tx.established(p) || len(tx.spareHosts(z)) == 0 {
		return
	}
	where := search{hosts: slices.SortedFunc(slices.Values(tx.spareHosts(z)), compareHosts), pack: true}
	start, before := tx.savepoint(), tx.coverages(p).shortfall()
	tx.withSpareAsFree(z, func() {
		for _, r := range allResources {
			tx.fillShortfall(p, r, where)
		}
	})
	if tx.coverages(p).shortfall() == before {
		tx.rollback(start)
	}
}
