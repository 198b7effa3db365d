package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// Guard is why a call could not have the free room of every host that carries reserved room.
// An entitled call gets its slot under every guard.
type Guard string

// The guards. The empty one means that all was well.
const (
	GuardStale    Guard = "stale"    // The ledger was in doubt, so only hosts that had been read since gave room.
	GuardUnstored Guard = "unstored" // The hold could not be stored in time, so none did.
	GuardDivided  Guard = "divided"  // Redis was down, so only this replica's share of the hosts did.
)

// Guards lists every guard.
func Guards() []Guard { return []Guard{GuardStale, GuardUnstored, GuardDivided} }

// guard returns the guard that applies now, with the hosts that may give free room under it. It is
// called within a decision, since the store may go offline between two attempts at one.
func (e *Engine) guard() (Guard, *reservations.Guard) {
	cause, _ := e.Doubting()
	_, online := e.store.Standing()
	peers := e.peers.Load()
	switch divided := !online && len(peers.names) > 1; {
	case divided:
		isOurs := func(host string) bool { return peers.ownerOf(host) == e.opts.Name && e.doubt.trusts(host) }
		return GuardDivided, &reservations.Guard{MayGiveFreeRoom: isOurs, HasChanged: e.doubt.hasChanged}
	case cause != "":
		return GuardStale, &reservations.Guard{MayGiveFreeRoom: e.doubt.trusts, HasChanged: e.doubt.hasChanged}
	}
	return "", nil
}

// lateHolds has the holds in slots that were promised to Nova but could not be stored, by project.
// Without them a burst of an owner's calls would all be sent to one slot, and overflow into others'.
type lateHolds struct {
	mu        sync.Mutex
	byProject map[string][]reservations.Record
}

// decideUnstored answers a call without the store. An error would be no way out: Nova then takes any host.
func (e *Engine) decideUnstored(req *reservations.Request) (d reservations.Decision, err error) {
	late := &e.lateHolds
	late.mu.Lock()
	defer late.mu.Unlock()
	change, err := e.store.Try(func(tx *reservations.Tx) error {
		if tx.Stage() < reservations.Ready {
			return ErrNotReady
		}
		tx.Adopt(late.byProject[req.Project])
		none := &reservations.Guard{MayGiveFreeRoom: func(string) bool { return false }}
		d = tx.Schedule(req, reservations.ScheduleOptions{Fresh: true, Shadow: e.opts.Shadow, Guard: none})
		return nil
	})
	for _, event := range change.Events {
		if event.Kind == reservations.HoldTaken && d.Outcome == reservations.Covered {
			late.byProject[req.Project] = append(late.byProject[req.Project], event.Hold)
		}
	}
	for _, w := range change.Writes {
		if m, ok := w.Record.(*reservations.Member); ok && m.Instance == req.Instance {
			late.byProject[req.Project] = append(late.byProject[req.Project], m)
		}
	}
	return d, err
}

// storeLateHolds hands them to the store. One that is due by now is given up.
func (e *Engine) storeLateHolds(ctx context.Context) error {
	late := &e.lateHolds
	late.mu.Lock()
	pending := maps.Clone(late.byProject)
	late.mu.Unlock()
	var errs []error
	for _, project := range slices.Sorted(maps.Keys(pending)) {
		holds := pending[project]
		err := e.observe(ctx, func(tx *reservations.Tx) { tx.Adopt(holds) })
		errs = append(errs, err)

		late.mu.Lock()
		left := late.byProject[project]
		if err == nil {
			left = left[len(holds):]
		}
		left = slices.DeleteFunc(left, func(r reservations.Record) bool {
			hold, isHold := r.(*reservations.Hold) // A change of membership is never given up.
			return isHold && hold.Due.Before(e.clock.Now())
		})
		if late.byProject[project] = left; len(left) == 0 {
			delete(late.byProject, project)
		}
		late.mu.Unlock()
	}
	return errors.Join(errs...)
}
