package engine

import (
	"context"
	"sync"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine/jobs"
	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// longestPause is Nova's time-out. A process that has stood still for longer has missed calls.
const longestPause = 10 * time.Second

// doubt is a time in which hosts may have servers that the ledger does not show. Nova takes any
// host when it gets no answer, so there is doubt after every start, however quick, after an outage
// of Redis, and after a call that went unanswered. It ends when the job "hosts" has compared every
// host's generation with Placement's, which each replica does for itself, with or without the lease.
type doubt struct {
	mu sync.RWMutex
	// round counts the causes for doubt. Only a read that began in the present round clears a host.
	round uint64
	// cause is empty while there is no doubt.
	cause string
	since time.Time
	read  map[string]bool
	// changed has the hosts that Placement lists with another generation than ours, until they are read.
	changed map[string]bool
	// firstLook is spent by the first call of a stranger, and is nil while there is no doubt.
	firstLook *sync.Once
	// passes counts those of the job "hosts" in this round that could not read some host.
	passes int

	// rejoins is the store's count at the last look, and awake when the process last showed life.
	rejoins uint64
	awake   time.Time
}

// Doubt tells the engine that Nova may have placed a server without it, as after an error from the hook.
func (e *Engine) Doubt(cause string) {
	d := &e.doubt
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cause == "" { // Later causes wait for the job's own pace, or a storm of errors would keep it listing.
		_ = e.jobs.Trigger("hosts")
	}
	d.begin(cause, e.clock.Now())
}

func (d *doubt) begin(cause string, now time.Time) {
	if d.cause == "" {
		d.since, d.changed, d.firstLook = now, map[string]bool{}, &sync.Once{}
	}
	d.round, d.cause, d.read, d.passes = d.round+1, cause, map[string]bool{}, 0
}

// Doubting returns why and since when this replica does not trust its ledger, or "".
func (e *Engine) Doubting() (cause string, since time.Time) {
	rejoins, _ := e.store.Standing()
	d := &e.doubt
	d.mu.Lock()
	defer d.mu.Unlock()
	if rejoins > d.rejoins {
		cause := "Redis has been away"
		if d.rejoins == 0 {
			cause = "the replica has just started"
		}
		d.rejoins = rejoins
		d.begin(cause, e.clock.Now())
		_ = e.jobs.Trigger("hosts")
	}
	return d.cause, d.since
}

// doubtRound returns the round in which a read begins, or zero if it can clear no doubt.
func (e *Engine) doubtRound() uint64 {
	if cause, _ := e.Doubting(); cause == "" || e.stage() < reservations.Ready {
		return 0 // Until it is ready, every call goes unanswered.
	}
	e.doubt.mu.RLock()
	defer e.doubt.mu.RUnlock()
	return e.doubt.round
}

// trusts reports whether a host is beyond doubt.
func (d *doubt) trusts(host string) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.cause == "" || d.read[host]
}

// hasChanged reports whether a host is known to have allocations that the ledger may not show.
func (d *doubt) hasChanged(host string) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.changed[host]
}

// clear notes hosts that the ledger shows as Placement did at some time in a round.
func (d *doubt) clear(round uint64, hosts []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range hosts {
		if delete(d.changed, id); round == d.round && d.cause != "" {
			d.read[id] = true
		}
	}
}

// compare clears the hosts whose generation is as the ledger has it, since each new allocation raises
// that. It returns the others that are still in doubt.
func (d *doubt) compare(round uint64, providers []novaclient.Provider, trees trees, known map[string]*reservations.Host) (changed []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if round == 0 || d.cause == "" {
		return nil
	}
	for _, p := range providers {
		switch h := known[p.ID]; {
		case h == nil || d.read[p.ID]:
		case !trees.unchanged(p, h):
			d.changed[p.ID], changed = true, append(changed, p.ID)
		case round == d.round:
			delete(d.changed, p.ID)
			d.read[p.ID] = true
		}
	}
	return changed
}

// lookBeforeGiving reads the hosts that have changed before the first stranger gets any room, and has
// other strangers wait for that. Room that is really free on one host may be all that is left for
// slots that Nova has built over on another. What it cannot read in time is left to the job "hosts".
func (e *Engine) lookBeforeGiving(ctx context.Context, req *reservations.Request) {
	round := e.doubtRound()
	if round == 0 || e.opts.Shadow || req.Rebuild || !e.identity.mayWrite() {
		return
	}
	e.doubt.mu.RLock()
	once := e.doubt.firstLook
	e.doubt.mu.RUnlock()
	var entitled bool
	if e.store.View(func(l *reservations.Ledger) { entitled = l.Entitles(req) }); entitled || once == nil {
		return
	}
	once.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.opts.RefreshTimeout)
		defer cancel()
		known := e.knownHosts()
		providers, trees, err := e.listProviders(ctx)
		if err == nil {
			err = e.ReadHosts(ctx, e.doubt.compare(round, providers, trees, known))
		}
		if err != nil {
			e.log.Warn("could not read all hosts that have changed before answering", "request_id", req.RequestID, "error", err)
		}
	})
}

// endDoubt ends a round after a pass of the job "hosts", unless too many could not be read.
func (e *Engine) endDoubt(round uint64, providers []novaclient.Provider, known map[string]*reservations.Host) {
	d := &e.doubt
	d.mu.Lock()
	defer d.mu.Unlock()
	if round != d.round || d.cause == "" {
		return
	}
	unread := 0
	for _, p := range providers {
		if known[p.ID] != nil && !d.read[p.ID] {
			unread++
		}
	}
	if d.passes++; readEnough(unread, len(providers), d.passes) {
		e.log.Info("the ledger is current again", "cause", d.cause, "after", e.clock.Since(d.since).String())
		d.cause, d.read, d.changed, d.firstLook = "", nil, nil, nil
	}
}

// readEnough waits for every host, but not for ever for a few that cannot be read.
func readEnough(unread, of, passes int) bool {
	return unread == 0 || unread <= max(of/100, 1) && passes >= 3
}

// catchingUp is the gate of the job "hosts", which a replica in doubt runs without the lease.
func (e *Engine) catchingUp(ctx context.Context) (context.Context, bool) {
	if ctx, open := e.observing(ctx); open {
		return ctx, true
	}
	return ctx, e.doubtRound() != 0 && e.identity.mayWrite()
}

// noticePause finds out that the process has stood still, as in a frozen container.
func (e *Engine) noticePause(context.Context, *jobs.Targets) error {
	now, before := e.clock.Now(), e.doubt.awake
	if e.doubt.awake = now; !before.IsZero() && now.Sub(before) > longestPause {
		e.Doubt("the process has stood still")
	}
	return nil
}
