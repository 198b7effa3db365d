package demo

import (
	"context"
	"errors"
	"fmt"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// These projects have the commitments with terms. The story's own must have none, also on the store of an earlier run.
const delta, epsilon = "delta", "epsilon"

// showTerms makes an exact, a capped and a shared commitment, and boots a server into each.
// Their IDs are fixed, so that a restarted demo finds them again.
func (s *story) showTerms(ctx context.Context) error {
	if err := s.readHosts(ctx); err != nil { // The story has only just freed their room.
		return err
	}
	fmt.Fprintln(s.out)
	for _, c := range []struct {
		item         openapi.NewCommitment
		user, flavor string
		text         string
	}{
		{
			openapi.NewCommitment{ID: "gpus", Project: delta, Flavor: GPUFlavor, Count: 6, Exact: true, MaxPerHost: 3},
			delta, GPUFlavor, "delta has exactly 6 GPU servers, at most 3 on a host",
		},
		{
			openapi.NewCommitment{ID: "capped", Project: epsilon, Group: Group, Amount: 256 << 10, Cap: &openapi.Cap{Cores: 64, DiskGB: new(int64(80))}},
			epsilon, flavorName(slotGiB), "epsilon has 256 GiB in any mix, with at most 64 cores and 80 GB of disk",
		},
		{
			openapi.NewCommitment{ID: "shared", Project: epsilon, Group: Group, Amount: 128 << 10, SharedWith: &openapi.SharedWith{Projects: []string{delta}}},
			delta, flavorName(smallestGiB), "epsilon shares another 128 GiB with delta",
		},
	} {
		c.item.Zone = Zone
		id, err := s.post(ctx, "commitments", c.item)
		if err != nil {
			return err
		} else if id == "" {
			continue
		}
		_, err = s.world.Cloud.Create(ctx, simcloud.CreateSpec{Project: c.user, Flavor: c.flavor, Zone: Zone})
		if err != nil && !errors.Is(err, simcloud.ErrNoValidHost) { // A visitor of an earlier run may have cordoned its hosts.
			return err
		}
		fmt.Fprintf(s.out, "Commitment %q: %s.\n", id, c.text)
	}
	return nil
}
