package metrics

import (
	"cmp"

	"github.com/slotkeeper/slotkeeper/internal/limessync"
)

var (
	syncChanges = describe("limes_sync_changes_total", "Commitments that the sync with Limes added, updated, removed or skipped.", "result")
	syncHeld    = describe("limes_sync_held_removals", "Removals of commitments that wait for an operator's consent.")
)

// WatchSync exports the results of the sync with Limes. It takes a Syncer's method Stats.
func (m *Metrics) WatchSync(read func() limessync.Stats) {
	m.registry.MustRegister(collector(func(s scrape) {
		stats := read()
		s.counter(syncChanges, float64(stats.Added), "added")
		s.counter(syncChanges, float64(stats.Updated), "updated")
		s.counter(syncChanges, float64(stats.Removed), "removed")
		s.counter(syncChanges, float64(stats.Skipped), "skipped")
		s.gauge(syncHeld, float64(stats.HeldRemovals))
		last := cmp.Or(stats.LastSuccess, stats.FirstRun) // A sync that has never worked must age too.
		if e := m.engine.Load(); e != nil && !last.IsZero() {
			s.gauge(sourceAge, e.Clock().Since(last).Seconds(), "limes")
		}
	}))
}
