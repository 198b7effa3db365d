package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/novaclient"
)

// flight is one of Nova's operations under way.
type flight struct {
	op      *simcloud.Op
	project string
	// owner is nil for a project without a commitment.
	owner *owner
	// size is what each of its servers asks for. count is how many are new to the project's usage,
	// and moving what a move takes twice.
	size, count, moving int64
	existing, forced    bool
	// deletes is set if it deletes a server that is idle.
	deletes bool
	then    func()
	// flees is set if it evacuates a protected server.
	flees *kill
	// booking is the one that its servers named when they were created, if any.
	booking *booking
	// uncovered is set once the books have failed to prove that the booking has room for them.
	uncovered bool

	// entitled is set if the books allowed all its servers when it began, and at every call since.
	entitled, begun bool
	// cause is why an entitled boot was not covered at its latest stage.
	cause Cause
	// granted is the host that we have put first and Nova has yet to claim.
	granted        string
	grants, claims int64
	// running is set while one of its stages is under way, and eventsInStage is what that adds to its owner's events.
	running       bool
	eventsInStage int
}

func (s *sim) launch(f *flight) {
	if f.op.Done() {
		return
	}
	s.result.Operations++
	f.owner = s.ownerOf(f.project)
	f.booking = s.hints[f.op.ServerID()]
	s.flights = append(s.flights, f)
	if f.count > 0 && !f.existing {
		s.servers = append(s.servers, f.op.ServerIDs()...)
	}
}

// advance runs one stage of an operation.
func (s *sim) advance(f *flight) {
	if f.running {
		return
	}
	stage := f.op.Next()
	scheduling := f.claims < f.count && f.op.Err() == nil &&
		(stage == simcloud.StageCandidates || stage == simcloud.StageHook || stage == simcloud.StageClaim)
	if !f.begun {
		f.begun, f.entitled = true, s.entitles(f)
		if o := f.owner; o != nil && f.count > 0 && s.unused(o) >= 0 && !s.isWithinCap(o, 0) {
			s.result.BeyondCap++
		}
	} else if scheduling && stage == simcloud.StageHook {
		f.entitled = f.entitled && s.entitles(f)
	}
	if stage == simcloud.StageClaim && f.count == 1 && f.claims == 0 && !f.existing && s.mishap() {
		s.abandon(f)
		return
	}

	checkCovered := func(bool) {}
	if scheduling && f.entitled {
		checkCovered = s.watchCovered(f)
	}
	if scheduling && f.booking != nil {
		checkCovered = s.watchBooked(f, stage)
	}
	before := s.cloudHosts()
	outer := s.stepping
	s.stepping, f.running, f.eventsInStage = f, true, 0
	f.op.Step(s.ctx)
	s.stepping, f.running = outer, false
	s.trace(f, stage)
	checkCovered(errors.Is(f.op.Err(), simcloud.ErrNoValidHost))
	if scheduling && f.entitled && stage == simcloud.StageHook && f.cause == NoCause {
		s.result.Covered++
	}
	// In a call to the hook the rest of the world may move on, and accounts for its own changes.
	if stage != simcloud.StageHook {
		s.account(f, before)
	}
	if stage == simcloud.StageClaim {
		f.granted, f.claims = "", min(f.claims+1, f.count)
	}
	if f.op.Done() {
		s.land(f)
	}
}

// account enters in the books what a stage has claimed and freed.
func (s *sim) account(f *flight, before []simcloud.Host) {
	for i, h := range s.cloudHosts() {
		was := before[i]
		switch change := (h.Used.MemoryMB - was.Used.MemoryMB) / gib; {
		case change > 0 && (h.Name != f.granted || s.deleted(f)):
			s.lose(Bypass, h.Name, change)
		case change < 0 && (!was.Usable() || was.Free().MemoryMB < 0):
			// Such room is of no use to its pool, which is owed other room only once we have seen it go.
			s.lose(HostFault, h.Name, -change)
		case change < 0 && f.deletes && f.owner != nil && h.Zone == f.owner.zone:
			o := f.owner
			o.justFreed = max(o.justFreed, min(-change, s.unused(o)-s.moving(o)-s.leftHolds(o)))
		}
	}
}

// abandon kills the conductor between our answer and the claim. The tenant soon deletes the server.
func (s *sim) abandon(f *flight) {
	f.op.Abandon()
	f.running, f.granted = true, "" // Until then it counts against the tenant's commitment.
	s.after(time.Second, 3*time.Second, func() {
		s.flights = slices.DeleteFunc(s.flights, func(other *flight) bool { return other == f })
		s.leaveHold(f)
		s.launch(&flight{op: s.cloud.StartDelete(f.op.ServerID())})
	})
}

func (s *sim) land(f *flight) {
	s.flights = slices.DeleteFunc(s.flights, func(other *flight) bool { return other == f })
	s.judgeEvacuation(f)
	refused, n := errors.Is(f.op.Err(), simcloud.ErrNoValidHost), int(f.count)
	switch {
	case f.moving > 0 && f.size > 0:
		s.result.Moves.add(1, refused)
	case n > 0 && f.booking != nil && !f.uncovered:
		s.result.Booked.Covered += n
	case f.entitled && !s.deleted(f):
		if s.result.Entitled.add(n, refused); refused {
			s.result.RefusedBy[f.cause] += n
		}
	default:
		s.result.Others.add(n, refused)
	}
	if f.op.Err() == nil {
		s.noteOutsiders(f)
		if f.then != nil {
			f.then()
		}
		return
	}
	s.leaveHold(f)
	if f.count > 0 {
		before := s.cloudHosts()
		for _, id := range f.op.ServerIDs() { // Tenants clean up after a failure.
			_ = s.cloud.Delete(s.ctx, id)
		}
		s.account(f, before)
	}
}

// hook is Nova's call to one of the replicas, with the checks that concern an answer.
func (s *sim) hook(ctx context.Context, body []byte) (hosts []string, err error) {
	req, err := novaclient.ParseRequest(body)
	if s.must(err); err != nil {
		return nil, err
	}
	f, r := s.stepping, s.pickReplica()
	o, shown, events := f.owner, s.showsSlot(f.owner, &req), 0
	if o != nil {
		o.act()
		events, f.eventsInStage = o.events, 1
		defer func() { o.justFreed = 0 }() // It may have had what was freed meanwhile.
	}
	noteConsent := s.watchConsent(f, &req)
	s.on(r, func() {
		d, scheduleErr := r.engine.Schedule(ctx, &req)
		hosts, err = d.Hosts, scheduleErr
	})
	if len(hosts) > 0 {
		noteConsent()
	}
	switch {
	case err != nil:
		s.violate(RuleAnswer, "%v", err)
	case req.Rebuild || f.count > 0 && f.claims == f.count: // It claims nothing.
	case len(hosts) > 0:
		f.granted, f.grants = hosts[0], f.grants+1
		s.checkGrant(f)
	case shown && o.events == events && s.outage != RedisOutage && s.showsSlot(o, &req):
		s.violate(RuleShown, "%s asked for %d GiB", f.project, f.size)
	}
	return hosts, err
}
