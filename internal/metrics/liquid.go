package metrics

import "github.com/slotkeeper/slotkeeper/internal/liquid"

var (
	liquidChanges = describe("liquid_changes_total", "Changes of commitments that Limes asked for, without dry runs and errors.", "result")
	liquidRefused = describe("liquid_refused_resources", "Resources that keep an old declaration for the sake of their commitments.")
)

// WatchLiquid exports the answers to Limes. It takes a liquid.Service's method Stats.
func (m *Metrics) WatchLiquid(read func() liquid.Stats) {
	m.registry.MustRegister(collector(func(s scrape) {
		stats := read()
		s.counter(liquidChanges, float64(stats.Accepted), "accepted")
		s.counter(liquidChanges, float64(stats.Rejected), "rejected")
		s.gauge(liquidRefused, float64(stats.RefusedResources))
	}))
}
