package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slotkeeper/slotkeeper/internal/engine/jobs"
	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

const (
	concurrency = 8
	readTimeout = 10 * time.Second
	// mostUnread is how many hosts may fail before the fault is taken to be Placement's.
	mostUnread = 16
)

type read struct {
	host      string
	consumers map[string]reservations.Resources
	// devices has each consumer's, by class, on the providers that the ledger knows to have cards.
	devices map[string]reservations.Extra
	err     error
}

func (a *Auditor) readPlacement(ctx context.Context, hosts []string) ([]read, error) {
	reads := make([]read, len(hosts))
	var failures atomic.Int64
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, id := range hosts {
		if reading.Err() != nil {
			break
		}
		group.Go(func() error {
			bounded, cancel := context.WithTimeout(reading, readTimeout)
			defer cancel()
			r := &reads[i]
			r.host, r.err = id, jobs.Contain(func() error { return a.readHost(bounded, id, r) })
			if r.err != nil && failures.Add(1) > mostUnread {
				return fmt.Errorf("reading Placement: %w", r.err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return reads, ctx.Err()
}

// readHost takes no care that the providers of a tree agree, since a second look sorts out what was in flight.
func (a *Auditor) readHost(ctx context.Context, id string, into *read) error {
	root, onRoot, err := a.engine.Cloud().AllocationsAndDevices(ctx, id)
	if err != nil {
		return err
	}
	into.consumers, into.devices = root.Consumers, map[string]reservations.Extra{}
	for _, provider := range a.providersWithCards(id) {
		devices := onRoot
		if provider != id {
			// Placement deletes no provider that has allocations, so one that is gone has none.
			if _, devices, err = a.engine.Cloud().AllocationsAndDevices(ctx, provider); err != nil && !errors.Is(err, novaclient.ErrNotFound) {
				return err
			}
		}
		for consumer, taken := range devices {
			into.devices[consumer] = into.devices[consumer].Add(taken)
		}
	}
	return nil
}

func (a *Auditor) providersWithCards(host string) (ids []string) {
	a.engine.Store().View(func(l *reservations.Ledger) {
		if h := l.Host(host); h != nil {
			for _, card := range h.Inventory.Cards {
				ids = append(ids, card.Provider)
			}
		}
	})
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (b *books) checkPlacement(reads []read) (found []Difference) {
	for _, r := range reads {
		if b.hosts[r.host] == nil {
			continue // It has been removed since.
		}
		if r.err != nil {
			found = append(found, b.onHost(KindUnread, r.host, "its allocations could not be read from Placement"))
			continue
		}
		found = append(found, b.checkDevices(r)...)
		known := b.allocations[r.host]
		for consumer, size := range r.consumers {
			var have reservations.Resources
			if a := known[consumer]; a != nil {
				have = a.Size
			}
			if have != size && !b.expects(consumer, r.host) {
				found = append(found, b.onHost(KindAllocation, r.host, "%s has %s in Placement and %s in the ledger", consumer, size, have))
			}
		}
		for consumer, a := range known {
			// A consumer that has only a card is not on the host's own provider.
			if _, listed := r.consumers[consumer]; !listed && !a.Size.IsZero() {
				found = append(found, b.onHost(KindAllocation, r.host, "%s has nothing in Placement and %s in the ledger", consumer, a.Size))
			}
		}
	}
	return found
}

// expects reports whether a firm hold stands in for a consumer's allocation on a host.
func (b *books) expects(consumer, host string) bool {
	if in := b.instances[consumer]; in != nil {
		for _, h := range in.holds {
			if h.Host == host && h.State == reservations.Held {
				return true
			}
		}
	}
	return false
}
