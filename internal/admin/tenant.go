package admin

import (
	"context"
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// oneProject is scope for an answer that is always about one project, by default the token's.
func (s *Service) oneProject(ctx context.Context, caller Caller, project, domain *string) (string, error) {
	id, err := s.scope(ctx, caller, project, domain)
	switch {
	case err != nil || id != "":
		return id, err
	case caller.Project == "":
		return "", Invalid("project", "is missing")
	}
	return caller.Project, nil
}

// groupsSeenBy hides other projects' private flavors from a tenant, as Nova does. Their names often name their owners.
func (l lens) groupsSeenBy(caller Caller) (groups []*reservations.Group) {
	if caller.SeesAll {
		return l.Groups()
	}
	for _, g := range l.Groups() {
		own := *g
		own.Flavors = slices.DeleteFunc(slices.Clone(g.Flavors), func(f reservations.Flavor) bool { return l.MayUse(caller.Project, f) != nil })
		if len(own.Flavors) > 0 {
			groups = append(groups, &own)
		}
	}
	return groups
}

// checkSeenBy gives a tenant the same answer for a flavor or a group that is hidden from it as for one that does not exist.
func (l lens) checkSeenBy(caller Caller, group, flavor string) *Error {
	if caller.SeesAll {
		return nil
	}
	groups := l.groupsSeenBy(caller)
	hasFlavor := func(g *reservations.Group) bool {
		return slices.ContainsFunc(g.Flavors, func(f reservations.Flavor) bool { return f.Name == flavor || f.ID == flavor })
	}
	switch names := mapped(groups, func(g *reservations.Group) string { return g.Name }); {
	case flavor != "" && !slices.ContainsFunc(groups, hasFlavor):
		return Invalid("flavor", "your project has no flavor %q that can be reserved", flavor)
	case group != "" && !slices.Contains(names, group):
		return Invalid("group", "your project has no flavor group %q; it has %s", group, some(names))
	}
	return nil
}

// pauseFor says why endings are paused, or "". The reason may name another project's booking, or the store.
func (l lens) pauseFor(caller Caller) string {
	switch pause := l.EndingPause(); {
	case pause == nil:
		return ""
	case caller.SeesAll:
		return pause.Reason
	}
	return "the cloud's operators can see why"
}

// Bootable lists how many servers of each flavor a project can boot into slots now.
func (s *Service) Bootable(ctx context.Context, caller Caller, p openapi.ListBootableParams) (list openapi.BootableList, err error) {
	project, err := s.oneProject(ctx, caller, p.Project, p.Domain)
	if err != nil {
		return list, err
	}
	list.Items = []openapi.Bootable{}
	// A scene leaves out what is newer than its boot, and Nova's clock may be ahead of ours.
	at := s.clock.Now().Add(time.Minute)
	err = s.read(ctx, func(l lens) error {
		groups := l.groupsSeenBy(Caller{Project: project})
		for _, zone := range l.Zones() {
			for _, g := range groups {
				for _, f := range g.Flavors {
					scene := l.SceneOf(&reservations.FailedBoot{Project: project, Zone: zone, Flavor: f, At: at})
					if scene.Allowed == 0 {
						continue
					}
					var takes int64
					for _, slot := range scene.Slots {
						takes += slot.Takes
					}
					list.Items = append(list.Items, openapi.Bootable{
						Zone: zone, Flavor: f.Name, Size: resourcesOf(f.Size(false)), Allowed: scene.Allowed, Count: min(takes, scene.Allowed),
					})
				}
			}
		}
		return nil
	})
	return list, err
}
