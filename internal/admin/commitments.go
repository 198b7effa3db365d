package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// Commitments lists the commitments that the caller may see.
func (s *Service) Commitments(ctx context.Context, caller Caller, p openapi.ListCommitmentsParams) (list openapi.CommitmentList, err error) {
	project, err := s.scope(ctx, caller, p.Project, p.Domain)
	if err != nil {
		return list, err
	}
	err = s.read(ctx, func(l lens) error {
		var all []*reservations.Commitment
		if project == "" {
			all = l.Commitments()
		} else {
			all = l.commitmentsFor(project)
		}
		all = slices.DeleteFunc(all, func(c *reservations.Commitment) bool {
			if !matches(p.Group, c.Group) || !matches(p.Zone, c.Zone) || !matches(p.Source, string(c.Source)) {
				return true
			}
			if p.State == nil {
				return !c.Status.Live() && !value(p.Ended)
			}
			state, _ := l.StateAt(c, l.now)
			return !matches(p.State, string(state))
		})
		items, next, err := page(all, paging{p.Limit, p.Cursor}, l.commitmentOrder(caller, value(p.Sort), value(p.Descending)))
		list = openapi.CommitmentList{Items: mapped(items, func(c *reservations.Commitment) openapi.Commitment { return l.commitmentFor(caller, c) }), Total: len(all), NextCursor: next}
		return err
	})
	hideLabels(caller, list.Items)
	s.nameEnders(ctx, caller, list.Items)
	return list, err
}

// Commitment shows one commitment. That of another project does not exist to a tenant, unless it is shared with it.
func (s *Service) Commitment(ctx context.Context, caller Caller, id string) (shown openapi.Commitment, err error) {
	err = s.read(ctx, func(l lens) error {
		c := l.Commitment(id)
		if c == nil || !caller.SeesAll && !slices.Contains(l.commitmentsFor(caller.Project), c) {
			return notFound("commitment", id)
		}
		shown = l.commitmentFor(caller, c)
		if !caller.SeesAll {
			shown.Labels = nil
		}
		return nil
	})
	one := []openapi.Commitment{shown}
	s.nameEnders(ctx, caller, one)
	return one[0], err
}

// UpdateCommitment resizes a local commitment, moves its end, or changes its terms.
func (s *Service) UpdateCommitment(ctx context.Context, caller Caller, id string, u openapi.CommitmentUpdate, dryRun bool) (shown openapi.Commitment, err error) {
	switch {
	case u.NeverEnds && !u.End.IsZero():
		return shown, Invalid("end", "give end or never_ends, not both")
	case len(value(u.Labels)) == 0 && u == openapi.CommitmentUpdate{Revision: u.Revision, Labels: u.Labels}:
		return shown, Invalid("body", "give amount, end or never_ends, or labels, or new terms")
	}
	with, failure := s.newDirectory().audience(ctx, u.SharedWith)
	if failure != nil {
		return shown, failure
	}
	err = s.change(ctx, caller, dryRun, func(tx *reservations.Tx, note noter) error {
		old, err := localCommitment(tx, id)
		switch {
		case err != nil:
			return err
		case over(old, tx.Now()):
			return conflict("commitment %q has ended; create a new one", id)
		case u.Revision != 0 && u.Revision != old.Revision:
			return conflict("the commitment is at revision %d, not %d", old.Revision, u.Revision).at("revision")
		}
		next := *old
		if u.Amount != 0 {
			next.Amount = u.Amount
		}
		if u.NeverEnds || !u.End.IsZero() {
			next.End = stored(u.End)
		}
		if err := checkEnd(&next, tx.Now()); err != nil {
			return err
		}
		if err := updateTerms(tx.Ledger, &next, u, with); err != nil {
			return err
		}
		if next.Amount != old.Amount || !next.End.Equal(old.End) || next.Terms != old.Terms || next.Cap != old.Cap {
			err := tx.Commit([]reservations.Commitment{next}, true)
			if rejection, ok := errors.AsType[*reservations.Rejection](err); ok {
				return rejected(rejection)
			} else if err != nil {
				return err
			}
			if len(with.sharers) > 0 {
				tx.ObserveSharers(with.sharers)
			}
			note("commitment.update", id, old.Project, fmt.Sprintf("%s; before: %s", terms(&next), terms(old)))
		}
		if err := relabel(tx, note, id, old.Project, tx.LabelsOf(id), u.Labels); err != nil {
			return err
		}
		shown = lensOn(tx.Ledger).at(tx.Now()).commitment(tx.Commitment(id))
		return nil
	})
	return shown, err
}

// DeleteCommitment ends a local commitment, unless it has ended.
func (s *Service) DeleteCommitment(ctx context.Context, caller Caller, id string) error {
	return s.change(ctx, caller, false, func(tx *reservations.Tx, note noter) error {
		old, err := localCommitment(tx, id)
		if err != nil || !old.Status.Live() {
			return err
		}
		gone := *old
		gone.Status = reservations.Deleted
		note("commitment.delete", id, old.Project, terms(old))
		return tx.Commit([]reservations.Commitment{gone}, false)
	})
}

func localCommitment(tx *reservations.Tx, id string) (*reservations.Commitment, error) {
	switch c := tx.Commitment(id); {
	case c == nil:
		return nil, notFound("commitment", id)
	case c.Source != reservations.Local:
		return nil, conflict("commitment %q belongs to Limes; change it there", id)
	default:
		return c, nil
	}
}

// over includes a commitment whose end the planner has yet to notice.
func over(c *reservations.Commitment, now time.Time) bool {
	return !c.Status.Live() || !c.End.IsZero() && !now.Before(c.End)
}

// stored cuts a time as the ledger does, so that a retry compares equal.
func stored(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func checkEnd(c *reservations.Commitment, now time.Time) *Error {
	switch {
	case c.End.IsZero():
	case !c.End.After(now):
		return Invalid("end", "%s is in the past", c.End.Format(time.RFC3339))
	case !c.End.After(c.Start):
		return Invalid("end", "must be after the start, %s", c.Start.Format(time.RFC3339))
	}
	return nil
}

func rejected(r *reservations.Rejection) *Error {
	err := conflict("%v", r)
	err.Rejection = &openapi.Rejection{
		Project: r.Pool.Project, Group: r.Pool.Group, Zone: r.Pool.Zone,
		Resource: openapi.Resource(r.Resource.String()), Asked: r.Asked, Fits: r.Fits,
	}
	return err
}

// terms describes a commitment for the audit log.
func terms(c *reservations.Commitment) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s of group %s in %s, %s, from %s", c.Resource.Format(c.Amount), c.Group, c.Zone, c.Status, c.Start.Format(time.RFC3339))
	if !c.End.IsZero() {
		text.WriteString(" until " + c.End.Format(time.RFC3339))
	}
	return text.String() + describeTerms(c)
}
