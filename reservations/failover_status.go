package reservations

import "slices"

// FailoverStatus is how well a zone would bear the loss of any one host.
type FailoverStatus struct {
	Zone    string
	Protect Protection
	// Spare is the shared room, and Placed what is set aside for the servers of hosts that are out of service.
	Spare, Placed Resources
	// SpareExtra has the devices and places of both, by class.
	SpareExtra Extra
	SpareHosts []string
	// LargestLoad is the protected load of the host that has most RAM in it.
	LargestLoad     Resources
	LargestLoadHost string
	// Exposed has the hosts that are not protected, the heaviest first.
	Exposed       []HostFailover
	Unprotectable []ProtectedPart
	// Moves has the servers that have a place of their own, by the host of that place.
	Moves []ProtectedPart
}

// HostFailover is what failover means for one host.
type HostFailover struct {
	Host string
	// Load is its protected load. Lacking is the part of it that has no place elsewhere although it could have one.
	Load, Lacking Resources
	Exposed       bool
}

// ProtectedPart is a server, or a piece of a slot if Instance is empty. Host is where it is, and To its planned place.
type ProtectedPart struct {
	Host, To, Instance, Project string
	Size                        Resources
	// Reason says why it could go nowhere else, if that is so.
	Reason string
}

// FailoverStatus proves every host of a zone, so it is as current as the ledger.
func (l *Ledger) FailoverStatus(zone string) FailoverStatus {
	s, z := FailoverStatus{Zone: zone, Protect: l.Protection(zone)}, l.zones[zone]
	if !z.hasFailover() {
		return s
	}
	for _, h := range l.heaviestFirst(z) {
		if s.LargestLoadHost == "" && h.usable {
			s.LargestLoad, s.LargestLoadHost = l.loadOf(h).sum.Resources, h.id
		}
		if status := l.hostFailover(h); status.Exposed {
			s.Exposed = append(s.Exposed, status)
		}
		for _, part := range l.prove(h).unprotectable {
			described := part.describe(h)
			described.Reason = l.whyUnprotectable(h, &part)
			s.Unprotectable = append(s.Unprotectable, described)
		}
	}
	for _, h := range l.carriersIn(z) {
		if h.usable {
			s.Spare, s.Placed = s.Spare.Add(h.spare.Size), s.Placed.Add(h.spare.placed().Resources)
			s.SpareHosts, s.SpareExtra = append(s.SpareHosts, h.id), s.SpareExtra.Add(h.spare.total().extra.ByClass())
		}
		for _, place := range h.places() {
			if from := l.failedHome(place.Instance); from != nil {
				move := l.partOf(from, l.instances[place.Instance]).describe(from)
				move.To = h.id
				s.Moves = append(s.Moves, move)
			}
		}
	}
	return s
}

// HostFailover returns false if the host is unknown, or its zone has no failover.
func (l *Ledger) HostFailover(id string) (HostFailover, bool) {
	if h := l.hosts[id]; h != nil && h.zone.hasFailover() {
		return l.hostFailover(h), true
	}
	return HostFailover{}, false
}

func (l *Ledger) hostFailover(h *host) HostFailover {
	proof := l.prove(h)
	s := HostFailover{Host: h.id, Load: l.loadOf(h).sum.Resources, Exposed: !proof.protected()}
	for _, part := range proof.lacking {
		s.Lacking = s.Lacking.Add(part.size.Resources)
	}
	return s
}

func (part loadPart) describe(on *host) ProtectedPart {
	described := ProtectedPart{Host: on.id, Project: part.project, Size: part.size.Resources}
	if part.server != nil {
		described.Instance = part.server.id
	} else if part.pool != nil {
		described.Project = part.pool.key.Project
	}
	return described
}

func (l *Ledger) whyUnprotectable(from *host, part *loadPart) string {
	suits := func(h *host) bool { return h != from && l.suitsPart(h, part) && l.sizeOn(h, part).Fits(emptyRoom(h)) }
	switch {
	case part.peers.tiesDown():
		return "its affinity group keeps it with the other members"
	case !slices.ContainsFunc(from.zone.hosts, suits):
		return "no other host of the zone suits it"
	case part.hasPeers():
		return "every other host that suits it has as many of its peers as it may"
	}
	return "the other hosts that suit it are too small for all of this host's load"
}

// withFailoverCause adds to the cause of a rejection what failover has to do with it.
func (tx *Tx) withFailoverCause(cause, zone string) string {
	if tx.unprotectedSlots {
		return "the free room is kept for failover, since the zone could not bear the loss of a host with these slots on it"
	}
	var spare int64
	for _, h := range tx.carriersIn(tx.zone(zone)) {
		spare += h.spare.total().ram()
	}
	if spare == 0 {
		return cause
	}
	return cause + "; " + RAM.Format(spare) + " are kept for failover"
}
