package liquid

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/slotkeeper/slotkeeper/limes"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// SetQuota stores a project's quota, only to echo it in usage reports. The request has no
// infoVersion, so a resource that has just lost its quota is no error.
func (s *Service) SetQuota(ctx context.Context, project string, req limes.QuotaRequest) error {
	if !s.config.Quota {
		return off("quota")
	}
	if err := checkName("project ID", project); err != nil {
		return err
	}
	if req.Resources == nil {
		return invalid("resources is missing")
	}
	info, err := s.readyInfo(ctx)
	if err != nil {
		return err
	}
	values := map[string]map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(req.Resources)) {
		perAZ := req.Resources[name].PerAZ
		if _, known := info.Resources[name]; !known {
			return invalid("unknown resource %.100q", name)
		}
		if len(perAZ) > mostZones {
			return invalid("%s: perAZ has more than %d zones", name, mostZones)
		}
		values[name] = map[string]int64{}
		for zone, q := range perAZ {
			if err := checkZone("a key of perAZ", zone); err != nil {
				return err
			}
			if q.Quota > math.MaxInt64 {
				return invalid("%s: quota %d in %q overflows", name, q.Quota, zone)
			}
			values[name][zone] = int64(q.Quota)
		}
	}
	return s.engine.Commit(ctx, false, func(tx *reservations.Tx) error {
		tx.SetQuota(project, values)
		return nil
	})
}
