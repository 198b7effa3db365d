package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// ApplyCommitments makes the local commitments match a list. It is one change, so the room
// that one item gives up is there for another, and nothing happens if any item fails.
func (s *Service) ApplyCommitments(ctx context.Context, caller Caller, batch openapi.CommitmentBatch, prune, dryRun bool) (result openapi.CommitmentDiff, err error) {
	// An item that has ended is not looked into, since its project and flavor may be long gone.
	now, listed := s.clock.Now(), map[string]bool{}
	var live []openapi.NewCommitment
	var indexes []int
	for i, item := range batch.Items {
		switch {
		case item.ID == "":
			return result, InItem(i, Invalid("id", "is missing, and is what tells a changed item from a new one"))
		case listed[item.ID]:
			return result, InItem(i, Invalid("id", "%q is used by an earlier item too", item.ID))
		case !hasEnded(item, now):
			live, indexes = append(live, item), append(indexes, i)
		}
		listed[item.ID] = true
	}
	projects, err := s.findProjects(ctx, live, func(i int, e *Error) *Error { return InItem(indexes[i], e) })
	if err != nil {
		return result, err
	}

	audiences, sharers, err := s.findAudiences(ctx, live, func(i int, e *Error) *Error { return InItem(indexes[i], e) })
	if err != nil {
		return result, err
	}
	sharedWith := map[string]audience{}
	for i, item := range live {
		sharedWith[item.ID] = audiences[i]
	}

	err = s.change(ctx, caller, dryRun, func(tx *reservations.Tx, note noter) error {
		a := application{tx: tx, note: note, CommitmentDiff: openapi.CommitmentDiff{Unlisted: []string{}, DryRun: dryRun}}
		for i, item := range batch.Items {
			if err := a.match(item, hasEnded(item, now) || hasEnded(item, tx.Now()), projects, sharedWith[item.ID]); err != nil {
				return InItem(i, err)
			}
		}
		created := a.createdBySpelling()
		for _, c := range tx.Commitments() {
			switch i, alike := created[spelling(c.ID)]; {
			case listed[c.ID] || c.Source != reservations.Local || over(c, tx.Now()):
			case alike:
				return InItem(i, Invalid("id", "%q is new, and the list lacks %q, which looks the same; write that, or end it first", batch.Items[i].ID, c.ID))
			case prune:
				a.end(c)
			default:
				a.Unlisted = append(a.Unlisted, c.ID)
			}
		}
		if err := a.commit(batch.Items); err != nil {
			return err
		}
		if len(sharers) > 0 {
			tx.ObserveSharers(sharers)
		}
		result = a.CommitmentDiff
		return nil
	})
	return result, err
}

func hasEnded(item openapi.NewCommitment, now time.Time) bool {
	return !item.End.IsZero() && !now.Before(stored(item.End))
}

// An application gathers the changes that make the ledger match a list. Its first items are those of the list.
type application struct {
	tx      *reservations.Tx
	note    noter
	changes []reservations.Commitment
	openapi.CommitmentDiff
}

func (a *application) add(id string, action openapi.DiffAction, before *reservations.Commitment) {
	item := openapi.CommitmentDiffItem{ID: id, Action: action}
	if before != nil {
		item.Before = new(lensOn(a.tx.Ledger).at(a.tx.Now()).commitment(before))
	}
	a.Items = append(a.Items, item)
}

// spelling is the same for IDs that typing or a spreadsheet may have made of each other, such as ERP and erp, or 7.0 and 7.
func spelling(id string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(id), ".0"), ".")
}

// createdBySpelling returns the index of each item that is to be created.
func (a *application) createdBySpelling() map[string]int {
	created := map[string]int{}
	for i, item := range a.Items {
		if item.Action == openapi.DiffActionCreate {
			created[spelling(item.ID)] = i
		}
	}
	return created
}

func (a *application) end(old *reservations.Commitment) {
	gone := *old
	gone.Status = reservations.Deleted
	a.changes = append(a.changes, gone)
	a.note("commitment.delete", old.ID, old.Project, terms(old))
	a.add(old.ID, openapi.DiffActionEnd, old)
}

func (a *application) match(item openapi.NewCommitment, ended bool, projects map[projectRef]novaclient.Project, with audience) *Error {
	old := a.tx.Commitment(item.ID)
	if old != nil && old.Source != reservations.Local {
		return conflict("%q belongs to Limes; change it there", item.ID).at("id")
	}
	inForce := old != nil && !over(old, a.tx.Now())
	switch {
	case ended && inForce:
		a.end(old)
		return nil
	case ended:
		a.add(item.ID, openapi.DiffActionOver, nil)
		return nil
	}

	next, err := newCommitment(a.tx, item, projects[projectRef{item.Project, item.Domain}])
	if err != nil {
		return err
	}
	with.share(&next)
	// An item that names no cap leaves a commitment with the default that it was made with, or without one.
	if inForce && item.Cap == nil && sameCap(&next, old, item) && next.Resource == old.Resource && next.Group == old.Group && !item.Exact {
		next.Cap = old.Cap
	}
	if inForce && item.Start.IsZero() && !old.Start.After(a.tx.Now()) {
		next.Start = old.Start // An item without a start asks only that it has begun.
	}
	switch {
	case !inForce: // One that has ended comes back, so that reverting the file undoes a pruning.
		a.changes = append(a.changes, next)
		a.note("commitment.create", next.ID, next.Project, terms(&next))
		a.add(item.ID, openapi.DiffActionCreate, nil)
	case !repeats(&next, old, openapi.NewCommitment{Start: next.Start, Cap: item.Cap}):
		a.changes = append(a.changes, next)
		a.note("commitment.update", next.ID, next.Project, fmt.Sprintf("%s; before: %s", terms(&next), terms(old)))
		a.add(item.ID, openapi.DiffActionUpdate, old)
	case !maps.Equal(a.tx.LabelsOf(item.ID), withChanges(nil, item.Labels)):
		a.add(item.ID, openapi.DiffActionUpdate, old)
	default:
		a.add(item.ID, openapi.DiffActionKeep, nil)
	}
	return nil
}

// commit makes the changes, and then gives the commitments their labels and each item its outcome.
func (a *application) commit(listed []openapi.NewCommitment) error {
	if len(a.changes) > 0 {
		err := a.tx.Commit(a.changes, true)
		if r, ok := errors.AsType[*reservations.Rejection](err); ok {
			return a.blame(r)
		} else if err != nil {
			return err
		}
	}
	l := lensOn(a.tx.Ledger).at(a.tx.Now())
	for i, item := range listed {
		if action := a.Items[i].Action; action != openapi.DiffActionEnd && action != openapi.DiffActionOver {
			c := a.tx.Commitment(item.ID)
			if err := relabel(a.tx, a.note, c.ID, c.Project, nil, item.Labels); err != nil {
				return InItem(i, err)
			}
			a.Items[i].After = new(l.commitment(c))
		}
	}
	return nil
}

// blame names the last item that changes the pool which found no room.
func (a *application) blame(r *reservations.Rejection) *Error {
	err := rejected(r)
	if len(a.changes) > 1 && !r.NoHost {
		err.Detail += " (as the cloud is before the other changes)"
	}
	for _, c := range slices.Backward(a.changes) {
		if c.PoolKey == r.Pool && c.Resource == r.Resource && c.Status.Holds() {
			return InItem(slices.IndexFunc(a.Items, func(item openapi.CommitmentDiffItem) bool { return item.ID == c.ID }), err)
		}
	}
	return err
}
