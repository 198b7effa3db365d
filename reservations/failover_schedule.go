package reservations

import "slices"

// A call tries the hosts of its answer in turn until one stays protected. It looks
// for more spare room for the first few only, since that searches the zone.
const mostHostsProven, mostHostsGrownFor = 256, 4

// weighFailover corrects the ranking of a call where a zone has failover.
func (tx *Tx) weighFailover(c *call) {
	if tx.failover.zonesOn == 0 || c.repeated != nil {
		return
	}
	if c.evacuee = c.Move && tx.isEvacuee(c); c.evacuee {
		tx.leadWithPlace(c)
		return
	}
	if !c.SoftGroup {
		leadWithoutSpare(c.ranked)
	}
	var lastResorts []*option
	failed := 0
	for _, o := range c.ranked {
		if tx.keepsProtection(c, o, failed) {
			break
		}
		if failed++; o.counted && o.lacking(c.need).IsZero() {
			o.tier = tierMoveSlot // It could have its pool's slot if the host had no free room at all.
			lastResorts = append(lastResorts, o)
		} else {
			o.withhold(KeptForFailover)
		}
	}
	c.ranked = append(c.ranked[failed:], lastResorts...)
}

// isEvacuee is false in a resize to a larger flavor, for which no room was kept.
func (l *Ledger) isEvacuee(c *call) bool {
	if in := l.instances[c.Instance]; in != nil && l.members[c.Instance] != nil {
		if home := l.home(in); home != nil && !home.usable && home.zone.hasFailover() && l.partOf(home, in) == nil {
			return true // A member, whose room is its booking's.
		}
	}
	from := l.failedHome(c.Instance)
	if from == nil {
		return false
	}
	has := l.partOf(from, l.instances[c.Instance]).size.Charge()
	return c.Size.Charge().min(has) == c.Size.Charge()
}

// leadWithPlace puts a server's planned place first, if Nova offers its host.
func (tx *Tx) leadWithPlace(c *call) {
	h := tx.failover.placeOf[c.Instance]
	at := slices.IndexFunc(c.all, func(o option) bool { return h != nil && o.host == h && o.tier != tierDuplicate })
	if at < 0 {
		return
	}
	o, places := &c.all[at], h.places()
	place := places[slices.IndexFunc(places, func(p PlannedPlace) bool { return p.Instance == c.Instance })]
	if h.own(c.need).Fits(place.space().Add(h.free().floor())) {
		c.ranked = slices.Insert(without(c.ranked, o), 0, o)
		o.tier, o.withheld, o.planned = tierFree, "", true
	}
}

// leadWithoutSpare leaves the free room beside the spare for last, since that is where the spare grows.
func leadWithoutSpare(ranked []*option) {
	for i, o := range ranked {
		if o.tier != tierFree || o.inSlot {
			return
		}
		if o.host == nil || o.host.spare == nil {
			copy(ranked[1:i+1], ranked[:i])
			ranked[0] = o
			return
		}
	}
}

// keepsProtection reports whether the call may have a host, after so many have failed this test. It grows the spare if need be.
func (tx *Tx) keepsProtection(c *call, o *option, failed int) bool {
	h := o.host
	if h == nil || !h.zone.hasFailover() || o.tier == tierSlot || o.tier == tierMoveSlot || o.inSlot || o.entitled(c.Size) {
		return true
	}
	if !h.usable {
		return false // Nova has seen it come back before we have, and the spare has the first claim on its room.
	}
	in := tx.instances[c.Instance]
	if h.zone.protect != ProtectAll && (in == nil || tx.partOf(tx.home(in), in) == nil) {
		return true
	}
	if failed >= mostHostsProven {
		return false
	}
	in = tx.touchInstance(c.Instance)
	part := loadPart{
		size: h.own(c.need), pool: o.pool, server: in, project: c.Project, flavor: &c.Flavor, peers: tx.failover.groupOf[c.Instance],
	}
	if part.pool == nil {
		part.pool = tx.pool(tx.poolKeyFor(tx.ownerOf(c.Request), h.zone))
	}
	parts := slices.DeleteFunc(slices.Clone(tx.atRisk(h)), func(other loadPart) bool { return other.server == in })
	parts = withPart(parts, part)

	start := tx.savepoint()
	if p, _ := tx.plan(h, parts); p.left > 0 && (failed >= mostHostsGrownFor || !tx.growFor(h, parts, false)) {
		tx.rollback(start)
		return false
	}
	tx.countOnSpare(h)
	return true
}

// ServiceToRead returns the host of a server that is being moved, if its zone has failover and we take it to be in service.
// Stock Nova does not say that a move is an evacuation. The state of that host does, and ours may be seconds old.
func (l *Ledger) ServiceToRead(req *Request) *Host {
	if l.failover.zonesOn == 0 || !req.Move || l.instances[req.Instance] == nil {
		return nil
	}
	if home := l.home(l.instances[req.Instance]); home != nil && home.usable && home.zone.hasFailover() {
		return home.facts
	}
	return nil
}

// leavePlace is called before a server gets its hold on a host, which may be nil. If that is not where its place is, the spare has the place back.
func (tx *Tx) leavePlace(server string, to *host) {
	if tx.failover.placeOf[server] == to {
		tx.takePlace(server)
	} else {
		tx.givePlaceBack(server)
	}
}

// drawOnSpare takes a hold in the shared spare, for an entitled server that no slot holds or a protected one
// whose place Nova does not offer. Of the hosts that have enough, it takes the one with least.
func (tx *Tx) drawOnSpare(c *call) (chosen *option) {
	if tx.failover.zonesOn == 0 {
		return nil
	}
	var zones []*zone
	for i := range c.all {
		o := &c.all[i]
		if o.tier != tierDropped || !o.host.zone.hasFailover() || !c.evacuee && !tx.mayTakeOwedRoom(o, c.Size) {
			continue
		}
		if !slices.Contains(zones, o.host.zone) {
			zones = append(zones, o.host.zone)
		}
		if h := o.host; h.spare != nil && o.lacking(c.need).Fits(spareAndFree(h)) && (chosen == nil || h.spareAndFreeRAM() < chosen.host.spareAndFreeRAM()) {
			chosen = o
		}
	}
	if chosen != nil {
		h := chosen.host
		tx.setShared(h, h.spare.shared().Sub(chosen.lacking(c.need).Sub(h.free().floor()).floor()))
		tx.hold(c, []*option{chosen})
		if chosen.pool != nil {
			tx.trimAll(chosen.pool) // It gives back as much of its scattered room.
		}
		return chosen
	}
	for _, z := range zones { // The slots that are in the way on some other host may fit into the spare.
		start := tx.savepoint()
		tx.trades = 0
		if tx.withSpareAsFree(z, func() { chosen = tx.tradeForCall(c) }); chosen != nil {
			return chosen
		}
		tx.rollback(start)
	}
	return nil
}

// keptForFailover reports whether a host is dropped only because of failover.
func (o *option) keptForFailover(size space) bool {
	if o.tier != tierDropped || o.withheld != "" {
		return o.withheld == KeptForFailover
	}
	return o.host.spare != nil && o.lacking(size).Fits(o.host.free().Add(o.host.spare.total()))
}
