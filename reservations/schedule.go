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
	// Guard is set when the ledger may be stale, or its holds may not reach the other replicas.
	Guard *Guard
}

// call is a request under way, with its offered hosts weighed.
type call struct {
	*Request
	ScheduleOptions
	group string
	// need is what the server asks of any host.
	need space
	// all has the offered hosts in Nova's order, and ranked those with room, best first.
	all    []option
	ranked []*option
	// repeated is the hold of an earlier call that asked for the same, or nil.
	repeated *Hold
	// evacuee is set for a protected server whose host is down or disabled.
	evacuee bool
	// followsNova is set if slots have lost their place at the head of the answer.
	followsNova bool
	// owed is free room that a stranger may not have.
	owed map[*host]space
	// membership is what the call has to do with bookings.
	membership membership
	// shortKinds is worked out for the first offered host that we take to be out of service.
	shortKinds map[poolKind]shortKind
	// atStake remembers needsAllFreeRoom for each zone.
	atStake map[*zone]bool
}

// Schedule answers one call of Nova's scheduler and takes its holds.
func (tx *Tx) Schedule(req *Request, opts ScheduleOptions) Decision {
	if req.Rebuild || req.Size.IsZero() {
		return Pass(req)
	}
	c := tx.newCall(req, opts)
	tx.weighFailover(c)
	d := Decision{Group: c.group, Guarded: opts.Guard != nil}
	d.explainBooking(c)
	switch {
	case tx.shadows(c):
		tx.shadow(c, &d)
	case c.membership.unsure && !c.Fresh || tx.needsFreshRead(c):
		d.Unsure = true
	case c.membership.resizes:
		d.Outcome, d.Refusal = Refused, MemberResize
	case len(c.ranked) == 0:
		tx.lastResort(c, &d)
	default:
		if tx.policy.StrictAlternates && req.Batch == "" {
			c.ranked = dropRiskyAlternates(c.ranked)
		}
		d.explain(c, explainedInAnswer)
		d.answer(c.ranked)
		tx.holdOrRepeat(c, &d, c.ranked)
		if p := c.ranked[0].pool; c.followsNova && p != nil {
			tx.toRepair = append(tx.toRepair, p) // Its slots shrink by as much, and a piece may have been broken.
			tx.settle()
		}
	}
	// A slot that is cut may let a sliver of room go. The planner's loop offers that to other pools,
	// since it is not worth making Nova wait.
	tx.vacated = nil
	return d
}

func (l *Ledger) newCall(req *Request, opts ScheduleOptions) *call {
	c := &call{Request: req, ScheduleOptions: opts, need: l.needOf(req), group: l.ownerOf(req).group, repeated: l.repeatOf(req), owed: l.owedRoom()}
	c.membership = l.tx.membershipOf(req, c.repeated != nil)
	l.rankCall(c)
	if c.repeated != nil && c.Batch == "" && c.repeated.Host != "" {
		if heldHostIsOffered := len(c.ranked) > 0 && c.ranked[0].tier == tierHeld; !heldHostIsOffered {
			c.repeated = nil // Nova will claim room that nothing holds yet.
			l.rankCall(c)
		}
	}
	return c
}

// needsFreshRead reports whether the call is about to drop hosts for good on facts that may be stale.
// A host that the first call of a create of N drops is not offered to its other calls.
func (l *Ledger) needsFreshRead(c *call) bool {
	if c.Fresh || c.repeated != nil || len(c.all) == 0 {
		return false
	}
	opensBatch := c.Batch != "" && len(l.batches[c.Batch]) == 0
	return len(c.ranked) == 0 || opensBatch || l.ServiceToRead(c.Request) != nil
}

// Pass gives Nova its own list back.
func Pass(req *Request) Decision { return Decision{Outcome: Passed, Hosts: hostNames(req.Hosts)} }

func (tx *Tx) holdOrRepeat(c *call, d *Decision, hosts []*option) {
	tx.begin(StepHold)
	switch {
	case c.repeated == nil:
		tx.hold(c, hosts)
		return
	case c.repeated.State == Held:
		renewed := *c.repeated // Nova's claim may come as late after this call as after the first.
		renewed.Due = tx.now.Add(tx.policy.HoldTime)
		tx.put(&renewed)
	}
	d.Outcome = Repeated
}

func (d *Decision) answer(ranked []*option) {
	d.Outcome, d.Hosts = Placed, optionNames(ranked)
	if ranked[0].tier == tierSlot || ranked[0].inSlot {
		d.Outcome = Covered
	} else if ranked[0].planned {
		d.Outcome = FromSpare
	}
	if p := ranked[0].pool; p != nil {
		d.Terms = p.key.Terms
	}
}

func optionNames(options []*option) []string {
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = o.Host
	}
	return names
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
		sameServer := h.Project == req.Project && h.Flavor == req.Flavor.Name
		sameOperation := h.Move == req.Move && slices.Equal(h.IgnoreHosts, req.IgnoreHosts)
		if lives && sameServer && sameOperation {
			return h
		}
	}
	return nil
}

// dropRiskyAlternates drops the later hosts that carry other pools' slots. Nova retries a failed
// build on an alternate without asking, when the free room there may be gone.
func dropRiskyAlternates(ranked []*option) []*option {
	first := ranked[0]
	return slices.DeleteFunc(ranked, func(o *option) bool {
		if o == first || o.host == nil {
			return false
		}
		risky := slices.ContainsFunc(o.host.slots, func(s *Slot) bool { return o.pool == nil || s.Pool != o.pool.key })
		if risky = risky || o.tier != tierSlot && !o.host.booked().IsZero(); risky {
			o.withhold(StrictAlternate)
		}
		return risky
	})
}

// hold takes a firm hold on the first host, cut out of the pool's slot there, and
// yielding holds on the next.
func (tx *Tx) hold(c *call, hosts []*option) {
	req := c.Request
	in := tx.touchInstance(req.Instance)
	hold := &Hold{
		Instance: req.Instance, Attempt: 1, State: Held, Project: req.Project, Group: c.group, Flavor: req.Flavor.Name,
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

	tx.leavePlace(req.Instance, hosts[0].host)
	if first := hosts[0]; first.host != nil {
		h, size := first.host, first.host.own(c.need)
		hold.Host, hold.Size, hold.Extra = h.id, size.Resources, size.extra
		if first.pool != nil {
			hold.Pool = first.pool.ref()
			tx.noteSharedUse(first.pool, hold)
			tx.drawOn(first.pool, h, in, size)
		}
	}
	for _, o := range hosts[1:min(len(hosts), 1+alternates)] {
		if o.host != nil {
			size := o.lacking(c.need)
			hold.Alternates = append(hold.Alternates, Alternate{o.host.id, size.Resources, size.extra})
		}
	}
	tx.join(c)
	tx.put(hold)
	tx.emit(Event{Kind: HoldTaken, Hold: hold, Host: hold.Host})
}

// drawOn takes a server's room on a host out of its pool's slot there. A server that already
// counts in the pool, as in a move, has had its share of the commitment.
func (tx *Tx) drawOn(p *pool, h *host, in *instance, size space) {
	if in.countsIn(p) {
		tx.takeSlotIfFull(p, h, size)
	} else {
		tx.takeSlot(p, h, size)
	}
}

func (tx *Tx) takeSlot(p *pool, h *host, size space) {
	tx.shrink(p, h, size.Charge(), p.slot(h).space().Sub(size))
}

// takeSlotIfFull spares the slot if the host has free room, which it may not have later.
func (tx *Tx) takeSlotIfFull(p *pool, h *host, size space) {
	if !size.Fits(h.free()) || tx.fullOn(p, h) {
		tx.takeSlot(p, h, size)
	}
}

// lacking is the free room that the request needs on a host beyond its pool's slot.
func (o *option) lacking(size space) space {
	size = o.host.own(size)
	if o.pool != nil {
		size = size.Sub(o.pool.slot(o.host).space()).floor()
	}
	return size
}
