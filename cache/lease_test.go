package cache

import (
	"errors"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

const leaseTime = 6 * time.Second

func (r *replica) lease(name, token string) Lease {
	r.f.Helper()
	lease, err := r.Lease(r.f.ctx, name, token, leaseTime)
	r.f.must(err)
	return lease
}

func TestLeaseHasOneHolder(t *testing.T) {
	onEveryServer(t, func(f *fixture) {
		a, b := f.pair()
		first := a.lease("a", "")
		f.equal("a has it", first.Holder == "a" && first.Token != "", true)
		for range 2 {
			f.clock.Advance(leaseTime - time.Millisecond)
			f.equal("b before it ends", b.lease("b", ""), Lease{Holder: "a"})
			f.equal("renewed", a.lease("a", first.Token), first)
		}

		f.clock.Advance(leaseTime)
		second := b.lease("b", "")
		f.equal("b has it", second.Holder == "b" && second.Token != "" && second.Token != first.Token, true)
		f.equal("a's late renewal", a.lease("a", first.Token), Lease{Holder: "b"})
		got, err := a.Lease(f.ctx, "a", first.Token, 0)
		f.must(err)
		f.equal("a giving up what it has lost", got, Lease{Holder: "b"})

		got, err = b.Lease(f.ctx, "b", second.Token, 0)
		f.must(err)
		f.equal("given up", got, Lease{})
		f.equal("holder at once", a.lease("a", "").Holder, "a")
	})
}

func TestFormerHolderIsFenced(t *testing.T) {
	onEveryServer(t, func(f *fixture) {
		a, b := f.pair(4)
		ctx := WithLease(f.ctx, a.lease("a", "").Token)
		a.hold("vm", "beta", "h1")
		_, err := a.Update(ctx, infallible(observing("h1", "vm")))
		f.must(err)

		f.clock.Advance(leaseTime)
		b.lease("b", "")
		f.unchanged(func() {
			for step, decide := range map[reservations.Step]func(*reservations.Tx) error{
				reservations.StepPlan:    committing("alpha", 1),
				reservations.StepObserve: infallible(observing("h1")),
				reservations.StepConfirm: infallible(func(tx *reservations.Tx) { tx.Confirm("vm") }),
				reservations.StepRelease: infallible(func(tx *reservations.Tx) { tx.Release("vm", "test") }),
			} {
				if change, err := a.UpdateAnyway(ctx, decide); !errors.Is(err, ErrFenced) || len(change.Writes) > 0 {
					f.Errorf("%s: %v with %d writes, want ErrFenced and none", step, err, len(change.Writes))
				}
			}
		})
		f.equal("a still serves", a.hold("vm2", "beta", "h1"), "h1")
		f.want("allocation:vm@h1 hold:vm2@h1 hold:vm@h1", a, b)
	})
}
