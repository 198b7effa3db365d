package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine/jobs"
	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// emptyAggregatesDoubt is how long a list of no aggregates must last to be believed.
const emptyAggregatesDoubt = 10 * time.Minute

// topology is what the job that finds hosts remembers between its runs.
type topology struct {
	hypervisors hypervisors
	// noMemory has the generation at which a hypervisor was found to have no RAM.
	noMemory map[string]int64
	// noAggregates is since when Nova has listed none.
	noAggregates time.Time
	passes       int
}

// readTopology finds new, changed and deleted hosts, with three lists however large the cloud is.
func (e *Engine) readTopology(ctx context.Context, targets *jobs.Targets) error {
	if e.stage() == reservations.Reading && !e.serversRead.read.Load() {
		return jobs.ErrSkipped // With the servers known, each allocation is written once, with its owner.
	}
	doubted, known := e.doubtRound(), e.knownHosts()

	// Each half is of use without the other: a failed host must be seen while Placement is down.
	providers, trees, placementErr := e.listProviders(ctx)
	if placementErr == nil && !e.identity.proven.Load() {
		if err := e.identify(providers); err != nil {
			return err
		}
	}
	e.doubt.compare(doubted, providers, trees, known)
	services, novaErr := e.readServices(ctx, targets, providers, known)
	if novaErr == nil {
		novaErr = e.recordServices(ctx, services, known)
	}
	if placementErr == nil {
		placementErr = e.readProviders(ctx, targets, providers, trees, services, known)
		e.endDoubt(doubted, providers, known)
	}
	return errors.Join(novaErr, placementErr, e.countPlaces(ctx))
}

func (e *Engine) knownHosts() map[string]*reservations.Host {
	var hosts []*reservations.Host
	e.store.View(func(l *reservations.Ledger) { hosts = l.Hosts() })
	known := make(map[string]*reservations.Host, len(hosts))
	for _, h := range hosts {
		known[h.ID] = h
	}
	return known
}

func (e *Engine) listProviders(ctx context.Context) ([]novaclient.Provider, trees, error) {
	providers, children, err := e.cloud.ProviderTrees(ctx)
	if err == nil && len(providers) == 0 {
		err = errors.New("no resource providers in Placement")
	}
	return providers, trees{e.reservesExtra(), children}, err
}

// readServices returns what Nova says about each hypervisor, by provider ID. One whose service
// is not listed is left out, since its cell may only be out of reach.
func (e *Engine) readServices(ctx context.Context, targets *jobs.Targets, providers []novaclient.Provider, known map[string]*reservations.Host) (map[string]reservations.Service, error) {
	listed, err := e.cloud.Services(ctx)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, errors.New("no compute services in Nova")
	}
	metadata, doubted, err := e.readAggregates(ctx)
	if err != nil {
		return nil, err
	}
	e.listHypervisors(ctx, targets, providers, known)

	byName := make(map[string]novaclient.Service, len(listed))
	for _, s := range listed {
		byName[s.Host] = s
	}
	services := make(map[string]reservations.Service, len(known))
	describe := func(id string, s reservations.Service) {
		if state, ok := byName[s.Name]; ok {
			s.Zone, s.Enabled, s.Up, s.Metadata = state.Zone, state.Enabled, state.Up, metadata[s.Name]
			if old := known[id]; old != nil && doubted {
				s.Metadata = old.Service.Metadata
			}
			services[id] = s
		}
	}
	for id, h := range known {
		describe(id, h.Service)
	}
	for id, h := range e.topology.hypervisors.all(providers, listed) {
		describe(id, reservations.Service{Name: h.Host, Node: h.Node, HypervisorType: h.Type})
	}
	return services, nil
}

// readAggregates merges the metadata of each host's aggregates, as Nova's filters do.
func (e *Engine) readAggregates(ctx context.Context) (byHost map[string]map[string][]string, doubted bool, err error) {
	aggregates, err := e.cloud.Aggregates(ctx)
	if err != nil {
		return nil, false, err
	}
	t := &e.topology
	if len(aggregates) > 0 {
		t.noAggregates = time.Time{}
	} else if t.noAggregates.IsZero() {
		t.noAggregates = e.clock.Now()
	}

	byHost = map[string]map[string][]string{}
	for _, a := range aggregates {
		for key, value := range a.Metadata {
			if key == "availability_zone" {
				continue // The service list has it, with the default filled in.
			}
			for _, host := range a.Hosts {
				if byHost[host] == nil {
					byHost[host] = map[string][]string{}
				}
				values := byHost[host][key]
				for part := range strings.SplitSeq(value, ",") {
					values = append(values, strings.TrimSpace(part))
				}
				slices.Sort(values)
				byHost[host][key] = slices.Compact(values)
			}
		}
	}
	return byHost, len(aggregates) == 0 && e.clock.Since(t.noAggregates) < emptyAggregatesDoubt, nil
}

// servicesPerChange bounds one script. Hosts that fail together are best recorded together, or slots
// would move from one of them to the next, so it is well above the hosts of a rack or a row.
const servicesPerChange = 500

func (e *Engine) recordServices(ctx context.Context, services map[string]reservations.Service, known map[string]*reservations.Host) error {
	var changed []string
	for id, s := range services {
		if old := known[id]; old != nil && !reflect.DeepEqual(old.Service, s) {
			changed = append(changed, id)
		}
	}
	slices.Sort(changed)
	var errs []error
	for ids := range slices.Chunk(changed, servicesPerChange) {
		some := make(map[string]reservations.Service, len(ids))
		for _, id := range ids {
			some[id] = services[id]
		}
		errs = append(errs, e.observeAtLength(ctx, func(tx *reservations.Tx) { tx.ObserveServices(some) }))
		_ = e.jobs.Trigger("planner") // For the pools that one change could not see to.
	}
	return errors.Join(errs...)
}

// readProviders reads the hosts whose generation has changed, and asks after those that are not listed.
func (e *Engine) readProviders(ctx context.Context, targets *jobs.Targets, providers []novaclient.Provider, trees trees, services map[string]reservations.Service, known map[string]*reservations.Host) error {
	t := &e.topology
	generations := make(map[string]int64, len(providers))
	var queries []hostQuery
	waiting := 0 // New hosts that are backing off.
	for _, p := range providers {
		generations[p.ID] = p.Generation
		service, described := services[p.ID]
		seen, useless := t.noMemory[p.ID]
		old := known[p.ID]
		switch {
		case old == nil && !described, old != nil && trees.unchanged(p, old), useless && seen == p.Generation:
		case targets.Due(p.ID):
			queries = append(queries, hostQuery{p.ID, &service, trees.children[p.ID]})
		case old == nil:
			waiting++
		}
	}
	for _, id := range slices.Sorted(maps.Keys(known)) {
		if _, listed := generations[id]; !listed && targets.Due(id) {
			queries = append(queries, hostQuery{id: id, service: &known[id].Service})
		}
	}
	targets.Retain(func(id string) bool {
		_, listed := generations[id]
		return listed || known[id] != nil || id == hypervisorsTarget && t.hypervisors.failing
	})
	maps.DeleteFunc(t.noMemory, func(id string, _ int64) bool { _, listed := generations[id]; return !listed })

	// After an upgrade of the store every host is read again, and slots that need devices wait for these.
	slices.SortStableFunc(queries, func(a, b hostQuery) int { return min(len(b.children), 1) - min(len(a.children), 1) })
	failed, err := e.readHosts(ctx, targets, queries)
	for _, failure := range failed {
		var h *hostError
		errors.As(failure, &h)
		generation, listed := generations[h.id]
		switch {
		case !listed && known[h.id] != nil && errors.Is(h, novaclient.ErrNotFound) && err == nil:
			e.log.Info("a host has been deleted", "host", known[h.id].Service.Node)
			err = e.observeAtLength(ctx, func(tx *reservations.Tx) { tx.RemoveHost(h.id) })
		case errors.Is(h, errNoMemory) && known[h.id] == nil:
			if t.noMemory == nil {
				t.noMemory = map[string]int64{}
			}
			t.noMemory[h.id] = generation
		default:
			waiting++
		}
	}
	if err != nil || services == nil {
		return err
	}
	return e.markHostsRead(ctx, waiting, len(providers))
}

// markHostsRead waits for every host, but not for ever for a few that cannot be read: they carry no slots.
func (e *Engine) markHostsRead(ctx context.Context, unread, of int) error {
	if e.hostsRead.read.Load() {
		return nil
	}
	var zones int
	e.store.View(func(l *reservations.Ledger) { zones = len(l.Zones()) })
	if zones == 0 {
		return errors.New("no provider in Placement could be read as one of Nova's hypervisors")
	}
	if e.topology.passes++; !readEnough(unread, of, e.topology.passes) {
		return fmt.Errorf("%d of %d hosts have not been read", unread, of)
	}
	if err := e.checkServerList(ctx); err != nil {
		return err
	}
	e.hostsRead.MarkRead()
	return nil
}
