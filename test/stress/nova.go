package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/demo"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/benchkit"
)

// novaTimeout is how long Nova waits for the hook before it takes any host.
const novaTimeout = 10 * time.Second

// tally counts what became of some boots. Read it once they have all ended.
type tally struct {
	mu sync.Mutex
	// waits has the time of each call to the hook, without the simulator's own work.
	waits           benchkit.Times
	booted, refused int
	// unanswered counts the calls that timed out or failed, and firstError is from one of them.
	unanswered int
	firstError error
}

func (t *tally) String() string {
	text := fmt.Sprintf("%d booted, %d refused", t.booted, t.refused)
	if t.unanswered > 0 {
		text += fmt.Sprintf(", %d not answered (%.100v)", t.unanswered, t.firstError)
	}
	return text
}

// times returns the waits, of which there must be some.
func (t *tally) times() benchkit.Times {
	if len(t.waits) == 0 {
		must(errors.New("the hook was never called"))
	}
	return t.waits
}

type tallyKey struct{}

// hook calls the replicas in turn.
func (r *rig) hook(ctx context.Context, body []byte) (hosts []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, novaTimeout)
	defer cancel()
	began := time.Now()
	if len(r.serving) == 0 {
		err = errors.New("no replica runs")
	} else {
		replica := r.serving[int(r.calls.Add(1))%len(r.serving)]
		hosts, err = simcloud.HTTPHook(replica.URL+benchkit.HookPath, benchkit.Client, "")(ctx, body)
	}
	took := time.Since(began)

	t := ctx.Value(tallyKey{}).(*tally)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waits = append(t.waits, took)
	if err != nil {
		if t.unanswered++; t.firstError == nil {
			t.firstError = err
		}
	}
	return hosts, err
}

// ask begins a create, up to where Placement has named its candidates.
func (r *rig) ask(project string) *simcloud.Op {
	return r.cloud.StartCreate(simcloud.CreateSpec{Project: project, Flavor: flavor, Zone: demo.Zone}).RunThrough(r.Ctx, simcloud.StageCandidates)
}

// finish completes a create, and returns its server, or "" if that found no host.
func (r *rig) finish(t *tally, op *simcloud.Op) (server string) {
	err := op.Finish(context.WithValue(r.Ctx, tallyKey{}, t))
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.refused++
		return ""
	}
	t.booted++
	return op.ServerID()
}

func (r *rig) boot(t *tally, project string) (server string) { return r.finish(t, r.ask(project)) }

// remove deletes a server, if there is one.
func (r *rig) remove(server string) {
	if server != "" {
		_ = r.cloud.Delete(r.Ctx, server) // It fails only for a server that is gone.
	}
}

// atOnce has n creates reach the hook together. Each gets its project and tally from who.
func (r *rig) atOnce(n int, who func(i int) (*tally, string)) {
	var all sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		t, project := who(i)
		op := r.ask(project)
		all.Go(func() {
			<-start
			r.finish(t, op)
		})
	}
	close(start)
	all.Wait()
}

func (r *rig) strangersAtOnce(n int) *tally {
	t := &tally{}
	r.atOnce(n, func(int) (*tally, string) { return t, stranger })
	return t
}

// share has some callers do n things between them.
func (r *rig) share(callers, n int, do func(i int)) {
	var next atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && r.Ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	all.Wait()
}

// repeat has some callers do something again and again, with a pause after each time.
// The function that it returns stops them and waits for them.
func (r *rig) repeat(callers int, pause time.Duration, do func()) (stop func()) {
	var stopped atomic.Bool
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for ; !stopped.Load() && r.Ctx.Err() == nil; r.Sleep(pause) {
				do()
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		all.Wait()
	}
	r.atEnd(stop)
	return stop
}

// ownersBeside has owners boot and delete one server after another while something is done.
// One call is nearly always under way, so the longest wait shows any time that the hook stood still.
// The first two owners are left out, for scenarios to use.
func (r *rig) ownersBeside(work func()) *tally {
	t, turn := &tally{}, 0
	defer r.repeat(1, 10*time.Millisecond, func() {
		turn++
		r.remove(r.boot(t, demo.OwnerName(2+turn%(r.cloud.owners-2))))
	})()
	work()
	return t
}

// strangersBeside has ten strangers a second ask while something is done, however long each has to
// wait. They stop once so many have asked.
func (r *rig) strangersBeside(most int, work func()) {
	var all sync.WaitGroup
	defer all.Wait()
	defer r.repeat(1, 100*time.Millisecond, func() {
		if most--; most >= 0 {
			all.Go(func() { r.boot(&tally{}, stranger) })
		}
	})()
	work()
}

// pause returns work that is only waiting.
func (r *rig) pause(d time.Duration) func() { return func() { r.Sleep(d) } }

// judge lets strangers take all that they can get. They must get the room that is free, and no other.
func (r *rig) judge() {
	const beyond = 20 // So many ask for room that is not there.
	t := &tally{}
	if r.failover != "" { // The cloud's books know no spare, and would call it free.
		_, err := r.SetFailover(r.serving[0], r.admin, "")
		must(err)
	}
	fill := func() { r.share(8, max(r.cloud.spare(), 0)+beyond, func(int) { r.boot(t, stranger) }) }
	r.within(15*time.Second, func() bool {
		fill()
		return r.cloud.spare() <= 0
	})
	r.report("reserved room taken", float64(r.cloud.taken()*pieceGiB), "GiB", benchkit.AtMost(0), "of %d GiB owed", r.cloud.owed()*pieceGiB)
	r.report("free room kept from strangers", float64(max(r.cloud.spare(), 0)*pieceGiB), "GiB", benchkit.AtMost(0), "in the end they asked again: %s", t)
}

func (r *rig) reportOwners(t *tally) {
	r.report("owners refused or not answered", float64(t.refused+t.unanswered), "", benchkit.AtMost(0), "%s", t)
}
