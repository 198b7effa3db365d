package main

import (
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// Cause is a reason why a rule may rightly fail, or an entitled boot be refused.
// Each is a case that docs/guarantees.md does not promise.
type Cause int

// The causes.
const (
	NoCause Cause = iota
	Bypass
	HostFault
	RedisOutage
	CloudOutage
	OwnMove
	LeftHold
	NotOffered
	Scattered
	MemberStays
	causes
)

var causeNames = [causes]string{
	Bypass:      "Nova claimed another host than our first",
	HostFault:   "A host failed, shrank or was overfull",
	RedisOutage: "A replica was cut off from Redis",
	CloudOutage: "Nova or Placement could not be read",
	OwnMove:     "One of the pool's servers was moving",
	LeftHold:    "A failed create of the pool left a hold",
	NotOffered:  "Nova did not offer every host with room",
	Scattered:   "The pool's room may have been in smaller pieces",
	MemberStays: "A booking's member could not be ended",
}

// noticeTime is how long the ledger may take to see and heal what got past it: 5 s between
// lists of hosts, 10 s for a takeover after a crash, and a pass of the planner.
const noticeTime = 16 * time.Second

// excuse is room of which the ledger cannot know yet. It excuses no more than its size, and nowhere else.
type excuse struct {
	cause Cause
	size  int64
	// Room has gone from a host, or else a hold keeps it from an owner.
	host  host
	owner *owner
	until time.Time
	over  bool
}

// lose excuses room that has gone from a host behind our back. Any pool of the zone may have had
// slots there, and so is in doubt.
func (s *sim) lose(cause Cause, name string, size int64) {
	e := &excuse{cause: cause, size: size, host: s.hostNamed(name), until: s.clock.Now().Add(noticeTime)}
	s.excuses = append(s.excuses, e)
	s.result.Happened[cause]++
	for _, o := range s.owners {
		if o.zone == e.host.zone {
			o.doubt = e
		}
	}
	for _, b := range s.bookings {
		b.doubt = e
	}
}

func (s *sim) hostNamed(name string) host {
	return s.hosts[slices.IndexFunc(s.hosts, func(h host) bool { return h.name == name })]
}

// leaveHold excuses the holds of an operation that has failed, of which Nova may never tell.
func (s *sim) leaveHold(f *flight) {
	until := s.clock.Now().Add(reservations.DefaultPolicy().HoldTime + noticeTime)
	if f.booking != nil && f.grants > 0 {
		f.booking.heldUntil = until
	}
	if f.owner != nil && f.grants > 0 {
		s.excuses = append(s.excuses, &excuse{cause: LeftHold, size: f.size * f.grants, owner: f.owner, until: until})
		s.result.Happened[LeftHold]++
	}
}

func (s *sim) leftHolds(o *owner) int64 {
	size, _ := s.excused(func(e *excuse) bool { return e.owner == o })
	return size
}

// excused sums some of the excuses in force, and returns the cause of the largest.
func (s *sim) excused(applies func(*excuse) bool) (size int64, cause Cause) {
	var largest int64
	for _, e := range s.excuses {
		if applies(e) {
			if size += e.size; e.size > largest {
				largest, cause = e.size, e.cause
			}
		}
	}
	return size, cause
}

// expireExcuses ends none during an outage, in which the ledger may learn nothing.
func (s *sim) expireExcuses() {
	if s.outage != NoCause {
		return
	}
	for _, e := range s.excuses {
		e.over = !e.until.After(s.clock.Now())
	}
	s.excuses = slices.DeleteFunc(s.excuses, func(e *excuse) bool { return e.over })
}

// endDoubts is called when a stranger gets room. Short pools come first, so every pool that could
// have used that room must be whole again, if there has been time to notice its loss.
func (s *sim) endDoubts(zone string, size int64) {
	for _, o := range s.owners {
		if o.zone == zone && o.doubt != nil && o.doubt.over && size >= o.smallest() {
			o.doubt = nil
		}
	}
}

// beginOutage lasts until the ledger has had time to be true again. Replicas that cannot reach
// each other may give away any room, so a Redis outage leaves every pool in doubt.
func (s *sim) beginOutage(cause Cause, end func()) {
	s.outage = cause
	s.result.Happened[cause]++
	if cause == RedisOutage {
		e := &excuse{cause: cause}
		s.excuses = append(s.excuses, e)
		for _, o := range s.owners {
			o.doubt = e
		}
	}
	s.after(2*time.Second, 15*time.Second, func() {
		end()
		s.after(noticeTime, noticeTime+time.Second, func() { s.outage = NoCause })
	})
}

// judge counts a check of room that has found so much missing, and reports whether that breaks its rule.
func (s *sim) judge(missing int64, applies func(*excuse) bool) (broken bool) {
	s.result.RoomChecks++
	if missing <= 0 {
		return false
	}
	size, cause := s.excused(applies)
	switch {
	case missing <= size:
		s.result.RoomExcused[cause]++
	case s.outage == RedisOutage:
		s.result.RoomExcused[RedisOutage]++
	default:
		return true
	}
	return false
}

func onHost(name string) func(*excuse) bool {
	return func(e *excuse) bool { return e.host.name == name }
}

func inZone(zone string) func(*excuse) bool {
	return func(e *excuse) bool { return e.host.zone == zone }
}
