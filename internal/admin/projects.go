package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

const keystoneTimeout = 10 * time.Second

// findProject asks Keystone for a project by name or ID.
func (s *Service) findProject(ctx context.Context, nameOrID, domain string) (novaclient.Project, *Error) {
	ctx, cancel := context.WithTimeout(ctx, keystoneTimeout)
	defer cancel()
	project, err := s.keystone.Project(ctx, nameOrID, domain)
	switch {
	case err == nil:
		return project, nil
	case errors.Is(err, novaclient.ErrIsDomain):
		return project, errIsDomain(nameOrID)
	case errors.Is(err, novaclient.ErrNotFound) && domain != "":
		return project, Invalid("project", "Keystone has no project %q in a domain %q", nameOrID, domain)
	case errors.Is(err, novaclient.ErrNotFound):
		return project, Invalid("project", "Keystone has no project %q", nameOrID)
	case errors.Is(err, novaclient.ErrAmbiguous):
		return project, Invalid("domain", "%v", err)
	}
	return project, Errorf(http.StatusServiceUnavailable, "cannot look up project %q: %v", nameOrID, err)
}

func errIsDomain(id string) *Error {
	return Invalid("project", "%q is the ID of a domain; name one of its projects", id)
}

// scope returns the ID of the project that a list is limited to, or "" for all. A caller
// who sees one project learns nothing about any other, not even that it exists.
func (s *Service) scope(ctx context.Context, caller Caller, project, domain *string) (string, error) {
	given := value(project)
	switch {
	case !caller.SeesAll && caller.Project == "":
		return "", Errorf(http.StatusForbidden, "the token is not scoped to a project")
	case !caller.SeesAll && (given == "" || given == caller.Project):
		return caller.Project, nil
	case given == "" && value(domain) != "":
		return "", Invalid("domain", "only tells projects of one name apart: give a project too")
	case given == "":
		return "", nil
	}
	id, err := s.projectID(ctx, caller, given, value(domain))
	if !caller.SeesAll && (err != nil || id != caller.Project) {
		return "", Errorf(http.StatusForbidden, "this token sees only its own project, %s", caller.Project).at("project")
	}
	return id, err
}

// projectID also finds projects that Keystone has deleted, or cannot tell about just now.
func (s *Service) projectID(ctx context.Context, caller Caller, given, domain string) (string, error) {
	var known bool
	s.store.View(func(l *reservations.Ledger) { known = len(l.CommitmentsOf(given)) > 0 })
	if known {
		return given, nil
	}
	project, failure := s.findProject(ctx, given, domain)
	if failure == nil {
		return project.ID, nil
	} else if failure.Field == "domain" || *failure == *errIsDomain(given) {
		return "", failure
	}

	var all []*reservations.Commitment
	s.store.View(func(l *reservations.Ledger) {
		if caller.SeesAll {
			all = l.Commitments()
		} else { // No tenant may make scheduling wait for a walk of the whole ledger.
			all = l.CommitmentsOf(caller.Project)
		}
	})
	var ids []string
	for _, c := range all {
		if strings.EqualFold(c.ProjectName, given) && (domain == "" || domain == c.Domain || strings.EqualFold(domain, c.DomainName)) && !slices.Contains(ids, c.Project) {
			ids = append(ids, c.Project)
		}
	}
	switch {
	case len(ids) == 1:
		return ids[0], nil
	case len(given) == 32 && strings.Trim(given, "0123456789abcdef") == "":
		return given, nil
	}
	return "", failure
}

// askedProject looks up the project that a request is for, which is zero if it names none and need not.
func (s *Service) askedProject(ctx context.Context, caller Caller, ownOnly bool, given, domain string) (novaclient.Project, error) {
	if ownOnly {
		caller.SeesAll = false
		id, err := s.scope(ctx, caller, &given, &domain)
		if err != nil {
			return novaclient.Project{}, err
		}
		given, domain = id, ""
	}
	if given == "" {
		return novaclient.Project{}, nil
	}
	project, failure := s.findProject(ctx, given, domain)
	switch {
	case failure == nil:
		return project, nil
	case ownOnly: // The cause may name Keystone's address.
		return project, Errorf(http.StatusServiceUnavailable, "Keystone cannot be asked about your project")
	}
	return project, failure
}
