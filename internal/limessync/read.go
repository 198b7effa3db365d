package limessync

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/slotkeeper/slotkeeper/limes"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// Reading is Limes' lists as the sync sees them.
type Reading struct {
	Commitments []reservations.Commitment
	// Skipped counts the commitments that we cannot read or do not handle.
	Skipped int
	// Cutoff is the time from which a change to the ledger may be newer than the lists.
	Cutoff time.Time
}

// Read lists Limes once, outside any engine. It fails if any list does.
func Read(ctx context.Context, service *gophercloud.ServiceClient, config Config, info limes.ServiceInfo, now time.Time) (Reading, error) {
	l := newLister(limes.NewClient(service, config.ServiceType), config, info, now)
	if err := l.listAll(ctx); err != nil {
		return Reading{}, err
	}
	for _, target := range slices.Sorted(maps.Keys(l.outcomes)) {
		if err := l.outcomes[target]; err != nil {
			return Reading{}, err
		}
	}
	if len(l.known) > 0 && !l.knowsService {
		return Reading{}, errors.New("no project in Limes shows our resources under the service type " + config.ServiceType)
	}
	v := l.view()
	return Reading{slices.Concat(slices.Collect(maps.Values(v.byProject))...), v.skipped, v.cutoff}, nil
}
