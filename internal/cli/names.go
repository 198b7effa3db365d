package cli

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/openapi"
)

// A shell that waits longer than this seems to hang.
const completionTimeout = 3 * time.Second

// names asks the service for the names of one kind of thing.
type names func() ([]string, error)

func completeWith(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // The flag is not defined.
	}
}

// completeFlags gives the flags of a command and its subcommands their completion.
func (a *app) completeFlags(cmd *cobra.Command) {
	for flag, list := range map[string]names{"project": a.projectNames, "group": a.groupNames, "flavor": a.flavorNames, "zone": a.zoneNames, "host": a.hostNames} {
		if cmd.Flags().Lookup(flag) != nil {
			completeWith(cmd, flag, a.complete(list))
		}
	}
	for _, sub := range cmd.Commands() {
		a.completeFlags(sub)
	}
}

// completing gives the arguments of a command their completion.
func (a *app) completing(list names, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 && !strings.HasSuffix(cmd.Use, "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.complete(list)(cmd, args, typed)
	}
	return cmd
}

func (a *app) complete(list names) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		a.connection.timeout = min(a.connection.timeout, completionTimeout)
		var found []string
		if a.begin(cmd) == nil {
			found, _ = list() // There is no place to show an error.
		}
		// Completion scripts pass candidates through the shell, so only plain words are offered.
		found = slices.DeleteFunc(found, func(name string) bool { return !strings.HasPrefix(name, typed) || shellWord(name) != name })
		slices.Sort(found)
		return slices.Compact(found), cobra.ShellCompDirectiveNoFileComp
	}
}

func namesIn[T any](a *app, name func(T) string, fetch pager) ([]string, error) {
	items, _, err := collect[T](a, 0, fetch)
	return mapped(items, name), err
}

func (a *app) zoneNames() ([]string, error) {
	status, err := read[openapi.Status](a.api.GetStatus(a.ctx))
	return mapped(status.Zones, func(z openapi.ZoneStatus) string { return z.Name }), err
}

func (a *app) flavorGroups(only string) ([]openapi.FlavorGroup, error) {
	groups, _, err := collect[openapi.FlavorGroup](a, 0, func(limit *int, cursor *string) (*http.Response, error) {
		return a.api.ListFlavorGroups(a.ctx, &openapi.ListFlavorGroupsParams{Group: given(only), Limit: limit, Cursor: cursor})
	})
	return groups, err
}

func groupName(g openapi.FlavorGroup) string { return g.Name }
func flavorName(f openapi.Flavor) string     { return f.Name }

func (a *app) groupNames() ([]string, error) {
	groups, err := a.flavorGroups("")
	return mapped(groups, groupName), err
}

func (a *app) flavorNames() (found []string, _ error) {
	groups, err := a.flavorGroups("")
	for _, g := range groups {
		found = append(found, mapped(g.Flavors, flavorName)...)
	}
	return found, err
}

func (a *app) projectNames() ([]string, error) {
	return namesIn(a, func(p openapi.Pool) string { return cmp.Or(p.ProjectName, p.Project) }, func(limit *int, cursor *string) (*http.Response, error) {
		return a.api.ListPools(a.ctx, &openapi.ListPoolsParams{Limit: limit, Cursor: cursor})
	})
}

func (a *app) hostNames() ([]string, error) {
	return namesIn(a, func(h openapi.Host) string { return h.Name }, func(limit *int, cursor *string) (*http.Response, error) {
		return a.api.ListHosts(a.ctx, &openapi.ListHostsParams{Limit: limit, Cursor: cursor})
	})
}

func (a *app) commitmentIDs() ([]string, error) {
	return namesIn(a, func(c openapi.Commitment) string { return c.ID }, func(limit *int, cursor *string) (*http.Response, error) {
		return a.api.ListCommitments(a.ctx, &openapi.ListCommitmentsParams{Limit: limit, Cursor: cursor})
	})
}

func (a *app) heldInstances() ([]string, error) {
	return namesIn(a, func(h openapi.Hold) string { return h.Instance }, func(limit *int, cursor *string) (*http.Response, error) {
		return a.api.ListHolds(a.ctx, &openapi.ListHoldsParams{Limit: limit, Cursor: cursor})
	})
}

func (a *app) refusedInstances() ([]string, error) {
	list, err := read[openapi.DecisionList](a.api.ListDecisions(a.ctx, &openapi.ListDecisionsParams{Outcome: new(openapi.OutcomeRefused)}))
	return mapped(list.Items, func(d openapi.Decision) string { return d.Instance }), err
}

func (a *app) jobNames() ([]string, error) {
	list, err := read[openapi.JobList](a.api.ListJobs(a.ctx))
	return mapped(list.Items, func(j openapi.Job) string { return j.Name }), err
}
