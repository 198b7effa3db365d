package reservations

import (
	"slices"
)

// alternates is how many further hosts Nova keeps for a build that fails.
const alternates = 2

// ScheduleOptions are the circumstances of a scheduling call.
type ScheduleOptions struct {
	// Fresh says that the offered hosts have just been read, or cannot be, so that a
	// refusal may be final.
	Fresh bool
	// Shadow puts every zone into shadow mode.
	Shadow bool
}

// Schedule answers one call of Nova's scheduler and takes its holds.
func (tx *Tx) Schedule(req *Request, opts ScheduleOptions) Decision {
	if req.Rebuild || req.Size.IsZero() {
		return Pass(req)
	}
	d := Decision{Group: tx.policy.GroupOf(req.Flavor)}
	repeated := tx.repeatOf(req)
	all, fitting := tx.rank(req, d.Group, repeated)
	if repeated != nil && req.Batch == "" && repeated.Host != "" && (len(fitting) == 0 || fitting[0].piece != -1) {
		// Nova no longer offers the held host, so it will claim room that nothing holds yet.
		repeated = nil
		all, fitting = tx.rank(req, d.Group, nil)
	}
	if tx.shadows(all, opts) {
		return tx.shadow(req, d, opts, all, fitting, repeated)
	}

	// A host that the first call of a create of N drops is not offered to its other calls.
	opensBatch := req.Batch != "" && len(tx.batches[req.Batch]) == 0
	if repeated == nil && !opts.Fresh && len(all) > 0 && (len(fitting) == 0 || opensBatch) {
		d.Unsure = true
		return d
	}
	if len(fitting) == 0 {
		return tx.lastResort(req, d, all, repeated != nil)
	}

	if tx.policy.StrictAlternates && req.Batch == "" {
		fitting = dropRiskyAlternates(fitting)
	}
	d.explain(all, req.Size, explainedInAnswer)
	d.answer(fitting)
	tx.holdOrRepeat(req, &d, fitting, repeated)
	return d
}

// Pass gives Nova its own list back.
func Pass(req *Request) Decision { return Decision{Outcome: Passed, Hosts: hostNames(req.Hosts)} }

func (tx *Tx) holdOrRepeat(req *Request, d *Decision, fitting []*option, repeated *Hold) {
	tx.begin(StepHold)
	switch {
	case repeated == nil:
		tx.hold(req, d.Group, fitting)
		return
	case repeated.State == Held:
		renewed := *repeated // Nova's claim may come as late after this call as after the first.
		renewed.Due = tx.now.Add(tx.policy.HoldTime)
		tx.put(&renewed)
	}
	d.Outcome = Repeated
}

func (d *Decision) answer(fitting []*option) {
	d.Outcome, d.Hosts = Placed, make([]string, len(fitting))
	for i, o := range fitting {
		d.Hosts[i] = o.Host
	}
	if fitting[0].tier == tierSlot {
		d.Outcome = Covered
	}
}

func hostNames(offered []Candidate) []string {
	names := make([]string, len(offered))
	for i := range offered {
		names[i] = offered[i].Host
	}
	return names
}

// repeatOf returns the living hold of an earlier call that asked for the same.
func (l *Ledger) repeatOf(req *Request) *Hold {
	in := l.instances[req.Instance]
	if in == nil {
		return nil
	}
	for _, h := range slices.Backward(in.holds) {
		lives := h.Ended == "" && (h.State == Held || in.hasClaim(h))
		if lives && h.Project == req.Project && h.Flavor == req.Flavor.Name && h.Move == req.Move &&
			slices.Equal(h.IgnoreHosts, req.IgnoreHosts) {
			return h
		}
	}
	return nil
}

func dropRiskyAlternates(fitting []*option) []*option {
	first := fitting[0]
	return slices.DeleteFunc(fitting, func(o *option) bool {
		if o == first || o.host == nil {
			return false
		}
		risky := slices.ContainsFunc(o.host.slots, func(s *Slot) bool { return o.pool == nil || s.Pool != o.pool.key })
		if risky {
			o.tier = tierDropped
		}
		return risky
	})
}

// hold takes a firm hold on the first host, cut out of the pool's slot there, and
// yielding holds on the next.
func (tx *Tx) hold(req *Request, group string, hosts []*option) {
	in := tx.touchInstance(req.Instance)
	hold := &Hold{
		Instance: req.Instance, Attempt: 1, State: Held, Project: req.Project, Group: group, Flavor: req.Flavor.Name,
		Size: req.Size, Move: req.Move, IgnoreHosts: req.IgnoreHosts, Batch: req.Batch, RequestID: req.RequestID,
		Created: tx.now, Due: tx.now.Add(tx.policy.HoldTime),
	}
	for _, a := range in.allocations {
		hold.Sources = append(hold.Sources, a.Host)
	}
	for _, earlier := range in.holds {
		hold.Attempt, hold.Sources = earlier.Attempt+1, append(hold.Sources, earlier.Host)
	}
	slices.Sort(hold.Sources)
	hold.Sources = slices.Compact(hold.Sources)

	if first := hosts[0]; first.host != nil {
		h := first.host
		hold.Host, hold.Size = h.id, h.facts.own(req.Size)
		if first.pool != nil {
			tx.cutFromSlot(first.pool, h, first.counted, hold.Size)
		}
	}
	for _, o := range hosts[1:min(len(hosts), 1+alternates)] {
		if o.host != nil {
			hold.Alternates = append(hold.Alternates, Alternate{o.host.id, o.lacking(req.Size)})
		}
	}
	tx.put(hold)
	tx.emit(Event{Kind: HoldTaken, Hold: hold, Host: hold.Host})
}

// cutFromSlot takes a server's room out of its pool's slot. A server that already counts
// in the pool has had its share, and gets the slot only if there is no free room.
func (tx *Tx) cutFromSlot(p *pool, h *host, counted bool, size Resources) {
	if !counted || !size.Fits(h.free()) {
		tx.shrink(p, h, size.Charge(), p.slot(h).Size.Sub(size))
	}
}

// lastResort answers a call for which no offered host has room as things stand.
func (tx *Tx) lastResort(req *Request, d Decision, all []option, repeat bool) Decision {
	d.explain(all, req.Size, explainedInRefusal)
	if !repeat {
		o, outcome := tx.tradeForRequest(req, d.Group, all), Traded
		if o == nil {
			o, outcome = tx.borrow(req, d.Group, all), Borrowed
		}
		if o != nil {
			tx.begin(StepHold)
			tx.settle()
			d.Outcome, d.Hosts, d.DroppedCount = outcome, []string{o.Host}, d.DroppedCount-1
			d.Dropped = slices.DeleteFunc(d.Dropped, func(x Dropped) bool { return x.Host == o.Host })
			return d
		}
	}

	d.Outcome = Refused
	tx.classify(&d, req, all)
	if siblings := tx.batches[req.Batch]; !repeat && len(siblings) > 0 {
		tx.begin(StepRelease)
		for _, sibling := range slices.Clone(siblings) {
			tx.release(sibling, HoldReleased, "another server of the same request found no host")
		}
		tx.settle()
	}
	return d
}

// lacking is the free room that the request needs on a host beyond its pool's slot.
func (o *option) lacking(size Resources) Resources {
	size = o.host.facts.own(size)
	if o.pool != nil {
		size = size.Sub(o.pool.slot(o.host).Size).floor()
	}
	return size
}

// tradeForRequest makes room for a server that its commitment allows but no slot holds.
func (tx *Tx) tradeForRequest(req *Request, group string, all []option) (chosen *option) {
	offers, options := map[*pool][]offer{}, map[*host]*option{}
	for i := range all {
		if o := &all[i]; o.tier == tierDropped && o.pool != nil && !o.counted && o.pool.entitles(req.Size) {
			offers[o.pool], options[o.host] = append(offers[o.pool], offer{o.host, o.lacking(req.Size)}), o
		}
	}
	for _, p := range tx.poolsOf(req.Project) {
		traded := tx.trade(p, offers[p], (*fit).bootsAsMuchAs, func(h *host) bool {
			chosen = options[h]
			tx.hold(req, group, []*option{chosen})
			tx.trim(p, RAM)
			tx.trim(p, Cores)
			return true
		})
		if traded {
			return chosen
		}
	}
	return nil
}

// borrow gives a server that must leave its host the room of other pools' slots, where fewest have to go.
func (tx *Tx) borrow(req *Request, group string, all []option) (chosen *option) {
	if !tx.policy.BorrowSlots || !req.Move || !tx.mustLeave(req) {
		return nil
	}
	var least int64
	for i := range all {
		if o := &all[i]; o.tier == tierDropped && o.host.facts.own(req.Size).Fits(o.host.open) {
			if lack := o.lacking(req.Size)[MemoryMB] - o.host.free()[MemoryMB]; chosen == nil || lack < least {
				chosen, least = o, lack
			}
		}
	}
	if chosen != nil {
		tx.hold(req, group, []*option{chosen}) // Settling then displaces the slots.
	}
	return chosen
}

// mustLeave reports whether the server is on a host that is disabled or down.
func (l *Ledger) mustLeave(req *Request) bool {
	if in := l.instances[req.Instance]; in != nil {
		if home := l.home(in); home != nil {
			return !home.usable
		}
	}
	return false
}
