package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slotkeeper/slotkeeper/internal/engine/history"
	"github.com/slotkeeper/slotkeeper/internal/engine/jobs"
	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// This file ends the members of bookings, and is the only caller of EndServer. Ledger.MayEnd says
// who is due. Here Nova must agree, and Redis must confirm the booking, just before each write.

const (
	// calmBeforeEnding is how long the store must have been online. In that time every other replica
	// notices a Redis that has lost writes, and pauses the endings.
	calmBeforeEnding = 5 * time.Second
	// endingPace is the least time between two looks at a member that Nova is working on.
	endingPace = 5 * time.Second
	// longestAttempt bounds the time from reading a server to the end of the write.
	longestAttempt = 30 * time.Second
	// joinSkew is how much later than our clock Nova's may date the unshelve by which a server joined.
	joinSkew = 5 * time.Second
)

// calm is since when the store has been online without a break, as far as the job "endings" has seen.
type calm struct {
	rejoins uint64
	since   time.Time
}

// mayEndServers is the gate of the job "endings".
func (e *Engine) mayEndServers(ctx context.Context) (context.Context, bool) {
	ctx, leading := e.Leading(ctx)
	return ctx, leading && !e.opts.Shadow && e.Ready() == nil
}

func (e *Engine) endMembers(ctx context.Context, targets *jobs.Targets) error {
	now := e.clock.Now()
	if rejoins, _ := e.store.Standing(); rejoins != e.calm.rejoins || e.calm.since.IsZero() {
		e.calm = calm{rejoins, now}
	}
	var due []reservations.Ending
	e.store.View(func(l *reservations.Ledger) {
		targets.Retain(func(instance string) bool { return l.Member(instance) != nil })
		due = l.Endings(now)
	})
	if len(due) == 0 || now.Sub(e.calm.since) < calmBeforeEnding {
		return nil
	}
	// If the data directory knows more than the store, this pauses the endings.
	if err := e.restore(ctx); err != nil {
		return err
	}
	var attempts errgroup.Group
	attempts.SetLimit(e.opts.Concurrency)
	for _, ending := range due {
		if instance := ending.Member.Instance; targets.Due(instance) && now.Sub(ending.Member.Tried) >= endingPace {
			attempts.Go(func() error {
				_ = targets.Step(instance, func() error { return e.noteObstacle(ctx, ending, e.endMember(ctx, ending)) })
				return nil
			})
		}
	}
	return attempts.Wait()
}

// endMember makes one attempt. Its error says why the server is still there.
func (e *Engine) endMember(ctx context.Context, ending reservations.Ending) error {
	ctx, cancel := context.WithTimeout(ctx, longestAttempt)
	defer cancel()
	m, began := ending.Member, e.clock.Now()
	server, err := e.cloud.Server(ctx, m.Instance)
	if errors.Is(err, novaclient.ErrNotFound) || err == nil && (server.Status == "DELETED" || server.Status == "SHELVED_OFFLOADED") {
		return nil // The ledger is about to see that too.
	} else if err != nil {
		return err
	}
	unshelved, err := e.cloud.LastUnshelve(ctx, m.Instance)
	if err != nil {
		return err
	}
	behind := max(-e.cloud.NovaClockAhead(), 0)
	if err := doubtAbout(ending, &server, unshelved, behind); err != nil {
		return err
	}
	if behind > 0 && began.Add(-behind).Before(ending.Due) {
		return errors.New("by Nova's clock its time is not up")
	}

	change, err := e.Update(ctx, func(tx *reservations.Tx) error { return tx.TryEnding(ending) })
	switch {
	case err != nil:
		return err
	case len(change.Writes) == 0 || e.clock.Since(began) >= longestAttempt || ctx.Err() != nil:
		return errors.New("checking it took too long")
	}
	how, err := nextStep(ending.Booking.OnEnd, &server)
	if how == "" {
		return err
	}
	e.log.Info("ending a member of a booking", "action", how, "instance", m.Instance, "project", m.Project, "booking", m.Booking, "due", ending.Due)
	err = e.cloud.EndServer(ctx, m.Instance, how)
	detail := fmt.Sprintf("%s, as a member of booking %s whose time was up at %s", how, m.Booking, ending.Due.Format(time.RFC3339))
	if err != nil {
		if m.Obstacle == err.Error() {
			return err // The audit log has this failure already.
		}
		detail += "; " + err.Error()
	}
	e.history.Changed(history.Change{UserName: "slotkeeper", Action: "booking.end-server", Target: m.Instance, Project: m.Project, Detail: detail})
	return err
}

// doubtAbout compares Nova's record of a server with the membership. While we were away, the server may
// have been shelved and unshelved, or resized, without a call that we saw. An operator's approval settles that,
// but only if the operator was shown that very doubt. Nova dates the unshelve by its own clock, which may be behind ours.
func doubtAbout(ending reservations.Ending, server *novaclient.Server, unshelved time.Time, behind time.Duration) error {
	m, b := ending.Member, ending.Booking
	switch {
	case server.ID != m.Instance || server.Project != b.Project:
		return errors.New("in Nova it belongs to another project than the booking")
	case b.OnEnd == reservations.Shelve && server.Flavor.LosesDataInShelving():
		return errors.New("it has an ephemeral disk or a vTPM, which shelving would lose")
	}
	var doubts []string
	if unshelved.Add(behind).After(m.Joined.Add(joinSkew)) {
		doubts = append(doubts, "it has been unshelved since it joined, last at "+unshelved.UTC().Format(time.RFC3339))
	}
	if server.Flavor.Name != b.Flavor.Name {
		doubts = append(doubts, "it has been resized since it joined")
	}
	if server.Locked && b.OnEnd == reservations.Delete {
		doubts = append(doubts, "it is locked")
	}
	if doubt := "it waits for an operator, because " + strings.Join(doubts, ", and "); len(doubts) > 0 && doubt != m.Waived {
		return errors.New(doubt)
	}
	return nil
}

// nextStep returns what to ask of Nova. It is empty while Nova is at work on the server, with an error if that is not our work.
func nextStep(onEnd reservations.OnEnd, server *novaclient.Server) (novaclient.Ending, error) {
	switch server.TaskState {
	case "":
	case "shelving", "shelving_image_pending_upload", "shelving_image_uploading", "shelving_offloading", "deleting":
		return "", nil
	default:
		return "", fmt.Errorf("it is busy with the task %.40s", server.TaskState)
	}
	switch {
	case server.Node == "": // After a failed unshelve, deleting it would destroy its snapshot and free nothing.
		return "", errors.New("it has no host in Nova, so its membership is over")
	case onEnd == reservations.Delete:
		return novaclient.ForceDelete, nil
	case onEnd == reservations.Shelve && server.Status == "SHELVED":
		return novaclient.ShelveOffload, nil
	case onEnd == reservations.Shelve:
		return novaclient.Shelve, nil
	}
	return "", nil
}

// noteObstacle shows with the member why an attempt has failed, and passes that on.
func (e *Engine) noteObstacle(ctx context.Context, ending reservations.Ending, failure error) error {
	obstacle := ""
	if failure != nil {
		obstacle = failure.Error()
	}
	if obstacle == ending.Member.Obstacle {
		return failure
	}
	_, err := e.Update(ctx, func(tx *reservations.Tx) error {
		tx.NoteObstacle(ending.Member.Instance, obstacle)
		return nil
	})
	return errors.Join(failure, err)
}
