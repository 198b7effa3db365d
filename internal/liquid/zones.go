package liquid

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/slotkeeper/slotkeeper/limes"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// mostZones bounds a request's zones, since each has an entry in every resource.
const mostZones = 1000

func checkZones(zones []string) error {
	if zones == nil {
		return invalid("allAZs is missing")
	}
	if len(zones) > mostZones {
		return invalid("allAZs has more than %d zones", mostZones)
	}
	for _, zone := range zones {
		if err := checkZone("an entry of allAZs", zone); err != nil {
			return err
		}
	}
	return nil
}

// reportedAs names the zone under which Limes wants to hear of one.
func reportedAs(zone string, all []string) string {
	if slices.Contains(all, zone) {
		return zone
	}
	return limes.AZUnknown
}

// zonesPost has the zones that capacity was asked for, the latest first.
const zonesPost = "limes-zones"

func (s *Service) rememberedZones(ctx context.Context) (zones []string, err error) {
	posted, err := s.engine.Store().Posted(ctx, zonesPost)
	if err == nil && json.Unmarshal(posted, &zones) != nil {
		zones = nil // None has been posted.
	}
	return zones, err
}

// rememberZones keeps the earlier ones, since others than Limes ask too, and for fewer zones.
func (s *Service) rememberZones(ctx context.Context, zones []string) error {
	earlier, err := s.rememberedZones(ctx)
	if err != nil {
		return err
	}
	zones = slices.Concat(zones, slices.DeleteFunc(earlier, func(zone string) bool { return slices.Contains(zones, zone) }))
	text, err := json.Marshal(zones[:min(len(zones), mostZones)])
	if err != nil {
		return err
	}
	return s.engine.Store().Post(ctx, zonesPost, text)
}

// checkZoneExists tells a mistaken zone from one that has no host. The latter must get a rejection,
// since an error would make Limes abandon its confirmations in every other zone too.
func (s *Service) checkZoneExists(ctx context.Context, req limes.ChangeRequest) error {
	var exists bool
	s.engine.Store().View(func(l *reservations.Ledger) {
		exists = slices.Contains(l.Zones(), req.AZ)
		for _, project := range req.ByProject {
			for _, resource := range project.ByResource {
				exists = exists || slices.ContainsFunc(resource.Commitments, func(c limes.CommitmentChange) bool {
					return c.OldStatus != limes.StatusNone || l.Commitment(c.UUID) != nil
				})
			}
		}
	})
	if exists {
		return nil
	}
	zones, err := s.rememberedZones(ctx)
	if err == nil && !slices.Contains(zones, req.AZ) {
		return invalid("unknown availability zone %q", req.AZ)
	}
	return err
}
