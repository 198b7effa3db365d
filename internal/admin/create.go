package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// CreateCommitment creates a local commitment. It reports false if it has written nothing.
func (s *Service) CreateCommitment(ctx context.Context, caller Caller, item openapi.NewCommitment, dryRun bool) (openapi.Commitment, bool, error) {
	result, err := s.create(ctx, caller, []openapi.NewCommitment{item}, dryRun, func(_ int, e *Error) *Error { return e })
	if err != nil {
		return openapi.Commitment{}, false, err
	}
	return result.Items[0], result.Created > 0 && !dryRun, nil
}

// CreateCommitments creates local commitments, all or none.
func (s *Service) CreateCommitments(ctx context.Context, caller Caller, batch openapi.CommitmentBatch, dryRun bool) (openapi.CommitmentBatchResult, error) {
	return s.create(ctx, caller, batch.Items, dryRun, InItem)
}

// blame says which item an error is about.
type blame func(index int, err *Error) *Error

func (s *Service) create(ctx context.Context, caller Caller, items []openapi.NewCommitment, dryRun bool, blame blame) (result openapi.CommitmentBatchResult, err error) {
	items, seen := slices.Clone(items), map[string]bool{}
	for i := range items {
		if items[i].ID == "" {
			items[i].ID = uuid.NewString()
		} else if seen[items[i].ID] {
			return result, blame(i, Invalid("id", "%q is used by an earlier item too", items[i].ID))
		}
		seen[items[i].ID] = true
	}
	projects, err := s.findProjects(ctx, items, blame)
	if err != nil {
		return result, err
	}

	audiences, sharers, err := s.findAudiences(ctx, items, blame)
	if err != nil {
		return result, err
	}

	err = s.change(ctx, caller, dryRun, func(tx *reservations.Tx, note noter) error {
		var changes []reservations.Commitment
		for i, item := range items {
			c, err := newCommitment(tx, item, projects[projectRef{item.Project, item.Domain}])
			if err != nil {
				return blame(i, err)
			}
			audiences[i].share(&c)
			if old := tx.Commitment(c.ID); old == nil {
				changes = append(changes, c)
				note("commitment.create", c.ID, c.Project, terms(&c))
			} else if over(old, tx.Now()) || !repeats(&c, old, item) {
				return blame(i, conflict("%q is taken by a commitment that has other terms or has ended", c.ID).at("id"))
			}
		}
		if len(changes) > 0 {
			err := tx.Commit(changes, true)
			if rejection, ok := errors.AsType[*reservations.Rejection](err); ok {
				id, err := culprit(tx, changes, *rejection)
				return blame(slices.IndexFunc(items, func(item openapi.NewCommitment) bool { return item.ID == id }), err)
			} else if err != nil {
				return err
			}
		}
		for i, item := range items {
			if err := relabel(tx, note, item.ID, tx.Commitment(item.ID).Project, tx.LabelsOf(item.ID), item.Labels); err != nil {
				return blame(i, err)
			}
		}
		if len(sharers) > 0 {
			tx.ObserveSharers(sharers)
		}
		l := lensOn(tx.Ledger).at(tx.Now())
		shown := mapped(items, func(item openapi.NewCommitment) openapi.Commitment { return l.commitment(tx.Commitment(item.ID)) })
		result = openapi.CommitmentBatchResult{Items: shown, Created: len(changes), DryRun: dryRun}
		return nil
	})
	return result, err
}

type projectRef struct{ nameOrID, domain string }

// findProjects looks each project up once, and blames the first item that has no such project.
func (s *Service) findProjects(ctx context.Context, items []openapi.NewCommitment, blame blame) (map[projectRef]novaclient.Project, error) {
	var (
		mu       sync.Mutex
		projects = map[projectRef]novaclient.Project{}
		failures = make([]*Error, len(items))
		asked    = map[projectRef]bool{}
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, item := range items {
		ref := projectRef{item.Project, item.Domain}
		if asked[ref] {
			continue
		}
		asked[ref] = true
		group.Go(func() error {
			project, err := s.findProject(ctx, ref.nameOrID, ref.domain)
			if err != nil && err.Status == http.StatusServiceUnavailable {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			projects[ref], failures[i] = project, err
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(failures, func(err *Error) bool { return err != nil }); i >= 0 {
		return nil, blame(i, failures[i])
	}
	return projects, nil
}

func newCommitment(tx *reservations.Tx, item openapi.NewCommitment, project novaclient.Project) (c reservations.Commitment, _ *Error) {
	group, flavor, err := findGroup(tx.Ledger, item.Group, item.Flavor)
	if err != nil {
		return c, err
	}
	// A repeat of an earlier call is answered even if the flavor has gone since.
	if flavor != nil && tx.Commitment(item.ID) == nil {
		if err := tx.MayUse(project.ID, *flavor); err != nil {
			return c, Invalid("flavor", "%v", err)
		}
	}
	if err := checkZone(tx.Ledger, item.Zone); err != nil {
		return c, err
	}
	c = reservations.Commitment{
		ID: item.ID, Source: reservations.Local, PoolKey: reservations.PoolKey{Project: project.ID, Group: group, Zone: item.Zone},
		ProjectName: project.Name, Domain: project.DomainID, DomainName: project.DomainName,
		Amount: item.Amount, Status: reservations.Confirmed, Start: cmp.Or(stored(item.Start), tx.Now()), End: stored(item.End),
	}
	if item.Resource == openapi.ResourceCores {
		c.Resource = reservations.Cores
	}
	switch {
	case item.Count != 0 && item.Amount != 0:
		return c, Invalid("count", "give amount or count, not both")
	case item.Count != 0 && flavor == nil:
		return c, Invalid("flavor", "a count needs a flavor")
	case item.Count != 0:
		if c.Amount = item.Count * flavor.Size(false).Charge()[c.Resource]; c.Amount > reservations.MaxAmount {
			return c, Invalid("count", "comes to more than %s", c.Resource.Format(reservations.MaxAmount))
		}
	case item.Amount == 0:
		return c, Invalid("amount", "give an amount, or a flavor and a count")
	}
	if err := setTerms(tx.Ledger, &c, item, flavor); err != nil {
		return c, err
	}
	if c.Start.After(tx.Now()) {
		if c.Status = reservations.Planned; item.Guaranteed {
			c.Status = reservations.Guaranteed
		}
	}
	return c, checkEnd(&c, tx.Now())
}

// repeats reports whether an item asks for what an earlier call has created.
func repeats(c, old *reservations.Commitment, item openapi.NewCommitment) bool {
	return old.Source == reservations.Local && old.PoolKey == c.PoolKey && old.Resource == c.Resource && old.Amount == c.Amount &&
		sameCap(c, old, item) && old.End.Equal(c.End) && (item.Start.IsZero() && old.Status == c.Status || old.Start.Equal(c.Start)) &&
		(c.Status == reservations.Confirmed || old.Status == c.Status)
}

// culprit finds the commitment with which a batch stops fitting. A rejection's figures are
// for a cloud with none of the batch, so the pools that were admitted first are placed again.
func culprit(tx *reservations.Tx, changes []reservations.Commitment, r reservations.Rejection) (id string, _ *Error) {
	var own, earlier []reservations.Commitment
	for _, c := range changes {
		switch order := cmp.Or(c.Compare(r.Pool), cmp.Compare(c.Resource, r.Resource)); {
		case !c.Status.Holds():
		case order == 0:
			own = append(own, c)
		case order < 0 && c.Zone == r.Pool.Zone:
			earlier = append(earlier, c)
		}
	}
	if len(own) == 0 { // The pool has grown by the clock alone.
		return changes[0].ID, rejected(&r)
	}
	crowded := len(earlier) > 0 && tx.Commit(earlier, true) == nil
	if crowded {
		r.Fits = tx.WouldFit(&own[0])
		if again, ok := errors.AsType[*reservations.Rejection](tx.Commit(own, true)); ok {
			r = *again // Its cause has the room that the others leave.
		}
	}
	var sum int64
	for _, c := range own {
		if id, sum = c.ID, sum+c.Amount; sum > r.Fits {
			break
		}
	}
	err := rejected(&r)
	if crowded && !r.NoHost {
		err.Detail += "; these figures count the batch's other items"
	}
	return id, err
}

// findGroup resolves a group, a flavor, or both. The flavor is nil unless one is named.
func findGroup(l *reservations.Ledger, group, flavor string) (string, *reservations.Flavor, *Error) {
	switch {
	case flavor == "" && group == "":
		return "", nil, Invalid("group", "give a group or a flavor")
	case flavor == "" && l.Group(group) == nil:
		return "", nil, noSuchGroup(l, group)
	case flavor == "":
		return group, nil, nil
	}
	var flavors []reservations.Flavor
	if catalog := l.Catalog(); catalog != nil {
		flavors = catalog.Flavors
	}
	i := slices.IndexFunc(flavors, func(f reservations.Flavor) bool { return f.Name == flavor })
	if i < 0 {
		i = slices.IndexFunc(flavors, func(f reservations.Flavor) bool { return f.ID == flavor })
	}
	if i < 0 {
		return "", nil, Invalid("flavor", "Nova has no flavor %q", flavor)
	}
	found := &flavors[i]
	switch own, charge := l.GroupOf(*found), found.Size(false).Charge(); {
	case charge[reservations.RAM] == 0 || charge[reservations.Cores] == 0:
		return "", nil, Invalid("flavor", "%q asks Placement for no RAM or no CPUs, and cannot be reserved", flavor)
	case group != "" && group != own:
		return "", nil, Invalid("group", "flavor %q is in group %q, not %q", flavor, own, group)
	default:
		return own, found, nil
	}
}

func noSuchGroup(l *reservations.Ledger, name string) *Error {
	groups := l.Groups()
	for _, g := range groups {
		if slices.ContainsFunc(g.Flavors, func(f reservations.Flavor) bool { return f.Name == name }) {
			return Invalid("group", "%q is a flavor; give it as the flavor, or give its group %q", name, g.Name)
		}
	}
	return Invalid("group", "there is no flavor group %q; there are %s", name, some(mapped(groups, func(g *reservations.Group) string { return g.Name })))
}

func checkZone(l *reservations.Ledger, zone string) *Error {
	switch zones := l.Zones(); {
	case slices.Contains(zones, zone):
		return nil
	case zone == "":
		return Invalid("zone", "name a zone; this cloud has %s", some(zones))
	default:
		return Invalid("zone", "no host is in a zone %q; there are %s", zone, some(zones))
	}
}

// some lists the first few names, for an error message.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
