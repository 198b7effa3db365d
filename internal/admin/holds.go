package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func holdsRoomOn(hold *reservations.Hold, h *reservations.Host) bool {
	return hold.Host == h.ID || slices.ContainsFunc(hold.Alternates, func(a reservations.Alternate) bool { return a.Host == h.ID })
}

// Holds lists holds.
func (s *Service) Holds(ctx context.Context, caller Caller, p openapi.ListHoldsParams) (list openapi.HoldList, err error) {
	project, err := s.scope(ctx, caller, p.Project, p.Domain)
	if err != nil {
		return list, err
	}
	err = s.read(ctx, func(l lens) error {
		hosts, err := l.hostsNamed(value(p.Host))
		if err != nil {
			return err
		}
		all := slices.DeleteFunc(l.Holds(), func(hold *reservations.Hold) bool {
			return !matches(&project, hold.Project) ||
				hosts != nil && !slices.ContainsFunc(hosts, func(h *reservations.Host) bool { return holdsRoomOn(hold, h) })
		})
		items, next, err := page(all, paging{p.Limit, p.Cursor}, func(h *reservations.Hold) string {
			return joinKey(h.Instance, fmt.Sprintf("%09d", h.Attempt))
		})
		list = openapi.HoldList{Items: mapped(items, l.hold), Total: len(all), NextCursor: next}
		return err
	})
	return list, err
}

// ConfirmHolds ends the holds of an instance that has landed, and returns them.
func (s *Service) ConfirmHolds(ctx context.Context, caller Caller, instance string) (openapi.HoldList, error) {
	return s.endHolds(ctx, caller, instance, "hold.confirm", func(tx *reservations.Tx) error {
		if !tx.Confirm(instance) {
			return conflict("Placement has shown no allocation for %q, so nothing would keep its room; release the hold instead", instance)
		}
		return nil
	})
}

// ReleaseHolds gives up the holds of an instance, and returns them.
func (s *Service) ReleaseHolds(ctx context.Context, caller Caller, instance string) (openapi.HoldList, error) {
	return s.endHolds(ctx, caller, instance, "hold.release", func(tx *reservations.Tx) error {
		tx.Release(instance, "released by an operator")
		return nil
	})
}

func (s *Service) endHolds(ctx context.Context, caller Caller, instance, action string, end func(*reservations.Tx) error) (list openapi.HoldList, err error) {
	err = s.change(ctx, caller, false, func(tx *reservations.Tx, note noter) error {
		holds := mapped(tx.HoldsOf(instance), lensOn(tx.Ledger).hold)
		if list = (openapi.HoldList{Items: holds, Total: len(holds)}); len(holds) == 0 {
			return nil
		}
		last := holds[len(holds)-1]
		note(action, instance, last.Project, fmt.Sprintf("flavor %s on %s", last.Flavor, last.Host))
		return end(tx)
	})
	return list, err
}
