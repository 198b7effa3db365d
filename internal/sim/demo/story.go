package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/sim/simlimes"
	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/reservations"
)

const (
	alpha, beta, gamma = "alpha", "beta", "gamma"
	committedGiB       = 2048
	// smallZone is one host, all of it gamma's, so that there is always a place to be refused.
	smallZone = "az-b"
)

func newStoryWorld() (*World, error) {
	w, err := NewWorld(Size{Hosts: DefaultHosts, GPUHosts: 3})
	if err != nil {
		return nil, err
	}
	for _, name := range []string{delta, epsilon} {
		w.addProject(projectID(name), name)
	}
	return w, errors.Join(w.Cloud.SetZone(HostName(DefaultHosts-1), smallZone), w.addCommitment(projectID(gamma), smallZone, hostGiB))
}

// story shows the promise. Every figure that it prints is a result.
type story struct {
	world  *World
	engine *engine.Engine
	url    string
	client *http.Client
	out    io.Writer
	log    *slog.Logger
}

// tell ends by deleting some of its servers, and gives the rest to the traffic.
func (s *story) tell(ctx context.Context, t *traffic) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	order := simlimes.Order{ProjectID: projectID(alpha), Resource: ramResource, AZ: Zone, Amount: committedGiB}
	if _, err := s.world.Limes.Create(ctx, order); err != nil {
		return fmt.Errorf("committing through Limes: %w", err)
	}
	slots, hosts := s.slotsOf(projectID(alpha))
	fmt.Fprintf(s.out, "\n1. alpha commits to %s in %s through Limes. Slotkeeper keeps %d slots of 64 GiB on %d hosts.\n",
		size.FormatMiB(committedGiB<<10), Zone, slots, hosts)

	betas, refusal, err := s.fill(ctx, beta)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "2. beta has no commitment, and boots %d servers of 64 GiB. Only %s are left empty.\n", len(betas), size.FormatMiB(s.emptyMiB()))
	fmt.Fprintf(s.out, "3. beta asks for one more. Nova offers %d hosts, Slotkeeper allows %d: no valid host.\n", len(refusal.Offered), len(refusal.Answered))

	alphas, _, err := s.fill(ctx, alpha)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "4. alpha boots %d servers of 64 GiB on that full cloud: %s of the %s it committed to.\n",
		len(alphas), size.FormatMiB(int64(len(alphas))*slotGiB<<10), size.FormatMiB(committedGiB<<10))
	if len(alphas)*slotGiB < committedGiB {
		return errors.New("the promise was broken: alpha could not boot its commitment")
	}
	fmt.Fprintf(s.out, "\nAsk why beta was refused: slotkeeper explain --url %s %s\n", s.url, refusal.Server)

	// That leaves slots to look at, and room for a visitor's own commitments.
	for i, id := range append(betas, alphas...) {
		if i%2 == 0 {
			t.keep(id)
		} else if err := s.world.Cloud.Delete(ctx, id); err != nil {
			return err
		}
	}
	t.owners = []tenant{{alpha, Zone}, {gamma, smallZone}}
	t.others, t.population = []tenant{{beta, Zone}}, len(t.servers)
	return s.showTerms(ctx)
}

func (s *story) prepare(ctx context.Context) error {
	// A real Redis still has the holds and servers of an earlier run, which went with its cloud.
	if _, err := s.engine.Update(ctx, func(tx *reservations.Tx) error {
		for _, hold := range tx.Holds() {
			tx.Release(hold.Instance, "the demo was restarted")
		}
		return nil
	}); err != nil {
		return err
	}
	if err := s.readHosts(ctx); err != nil {
		return err
	}
	s.world.Limes.Connect(simlimes.Liquid{BaseURL: s.url + "/commitments", Client: s.client})
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return await(ctx, func() error {
		if err := s.world.Limes.FetchInfo(ctx); err != nil {
			return err
		}
		return s.world.Limes.Collect(ctx)
	})
}

func (s *story) readHosts(ctx context.Context) error {
	var hosts []string
	for _, h := range s.world.Cloud.Hosts() {
		hosts = append(hosts, h.ID)
	}
	return s.engine.ReadHosts(ctx, hosts)
}

// fill boots servers until Nova finds no host, and returns the call that found none.
func (s *story) fill(ctx context.Context, project string) (servers []string, refusal simcloud.Call, err error) {
	for {
		op, err := s.world.Cloud.Create(ctx, simcloud.CreateSpec{Project: project, Flavor: flavorName(slotGiB), Zone: Zone})
		for _, call := range op.Calls() {
			if refusal = call; call.Err != nil {
				return nil, call, fmt.Errorf("calling the hook: %w", call.Err)
			}
		}
		if errors.Is(err, simcloud.ErrNoValidHost) {
			return servers, refusal, s.world.Cloud.Delete(ctx, op.ServerID())
		} else if err != nil {
			return nil, refusal, err
		}
		servers, refusal = append(servers, op.ServerID()), simcloud.Call{}
	}
}

func (s *story) slotsOf(project string) (slots int64, hosts int) {
	s.engine.Store().View(func(l *reservations.Ledger) {
		for _, slot := range l.SlotsOf(reservations.PoolKey{Project: project, Group: Group, Zone: Zone}) {
			slots += slot.Size[reservations.MemoryMB] / (slotGiB << 10)
			hosts++
		}
	})
	return slots, hosts
}

// emptyMiB is what Placement sees as free in the zone.
func (s *story) emptyMiB() (mib int64) {
	for _, h := range s.world.Cloud.Hosts() {
		if h.Zone == Zone {
			mib += h.Free().MemoryMB
		}
	}
	return mib
}
