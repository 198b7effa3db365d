package reservations

import "slices"

// instance is everything that the ledger has on one server.
type instance struct {
	id          string
	server      *Server
	allocations []*Allocation // Its own and its migrations'.
	holds       []*Hold       // Ordered by attempt.
	counts      []count
	// The ledger's last changes to the server, to a hold, and to anything.
	serverChanged, holdChanged, changed uint64
}

// count is what an instance uses of one pool.
type count struct {
	pool   *pool
	amount Amount
}

func (l *Ledger) instance(id string) *instance {
	in := l.instances[id]
	if in == nil {
		in = &instance{id: id}
		l.instances[id] = in
	}
	return in
}

func (in *instance) empty() bool {
	return in.server == nil && len(in.allocations) == 0 && len(in.holds) == 0
}

// allocationOn returns the server's own allocation on a host, not its migration's.
func (in *instance) allocationOn(host string) *Allocation {
	for _, a := range in.allocations {
		if a.Host == host && a.Moving == "" {
			return a
		}
	}
	return nil
}

// hasClaim reports whether the server has the allocation that a hold was taken for. In a
// resize on one host, the allocation of the old size is not that, before or after a revert.
func (in *instance) hasClaim(hold *Hold) bool {
	a := in.allocationOn(hold.Host)
	return a != nil && (!slices.Contains(hold.Sources, hold.Host) || a.Size.Charge() == hold.Size.Charge())
}

func (in *instance) holdOn(host string) *Hold {
	for _, h := range slices.Backward(in.holds) {
		if h.Host == host {
			return h
		}
	}
	return nil
}

func (in *instance) countsIn(p *pool) bool {
	return in != nil && slices.ContainsFunc(in.counts, func(c count) bool { return c.pool == p })
}

// home returns the host on which Nova has the server, if we know both.
func (l *Ledger) home(in *instance) *host {
	if in.server == nil || in.server.gone() {
		return nil
	}
	return l.nodes[in.server.Node]
}

// house takes a server off the list of those whose host is unknown.
func (l *Ledger) house(in *instance) {
	if delete(l.homeless[in.server.Node], in); len(l.homeless[in.server.Node]) == 0 {
		delete(l.homeless, in.server.Node)
	}
}

// recount works out what an instance uses. It counts once in a pool, however many
// hosts it has room on, and at the larger size during a resize. While it moves
// between pools it counts in both: the one it leaves has not got the room back yet.
func (l *Ledger) recount(in *instance) {
	var scratch [4]count
	counts := scratch[:0]
	add := func(hostID, project, group string, size Resources) {
		h := l.hosts[hostID]
		if h == nil || h.zone == nil || project == "" {
			return
		}
		p := l.pool(PoolKey{project, group, h.zone.name})
		if i := slices.IndexFunc(counts, func(c count) bool { return c.pool == p }); i >= 0 {
			counts[i].amount = counts[i].amount.max(size.Charge())
		} else {
			counts = append(counts, count{p, size.Charge()})
		}
	}

	home := l.home(in)
	atHome := home != nil && in.allocationOn(home.id) != nil
	for _, a := range in.allocations {
		leftBehind := atHome && a.Moving == "" && a.Host != home.id && in.holdOn(a.Host) == nil
		if s, h := in.server, l.hosts[a.Host]; s != nil && s.Status == "DELETED" && s.Node != "" && h.facts != nil {
			leftBehind = h.facts.Service.Node != s.Node // Or the pool would not be owed its last host's room.
		}
		if !leftBehind { // As by an evacuation, until the source restarts.
			add(a.Host, a.Project, a.Group, a.Size)
		}
	}
	for _, h := range in.holds {
		if h.State == Held {
			add(h.Host, h.Project, h.Group, h.Size)
		}
	}

	if !slices.Equal(counts, in.counts) {
		for _, c := range in.counts {
			l.touchPool(c.pool)
			c.pool.used = c.pool.used.sub(c.amount)
			delete(c.pool.instances, in)
		}
		in.counts = append(in.counts[:0], counts...)
		for _, c := range in.counts {
			l.touchPool(c.pool)
			c.pool.used = c.pool.used.Add(c.amount)
			c.pool.instances[in] = struct{}{}
		}
	}

	if home == nil && in.server != nil && !in.server.gone() {
		if l.homeless[in.server.Node] == nil {
			l.homeless[in.server.Node] = map[*instance]struct{}{}
		}
		l.homeless[in.server.Node][in] = struct{}{}
	}
	agreed := atHome && len(in.allocations) == 1 || home == nil && len(in.allocations) == 0
	if agreed && len(in.holds) == 0 {
		delete(l.unsettled, in)
	} else {
		l.unsettled[in] = struct{}{}
	}
}
