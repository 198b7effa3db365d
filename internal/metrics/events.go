package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/slotkeeper/slotkeeper/reservations"
)

type events map[reservations.EventKind]prometheus.Counter

func (m *Metrics) newEvents() events {
	ended := m.counters("holds_ended_total", "Holds that ended, by fate.", "fate")
	return events{
		reservations.HoldTaken:     m.counter("holds_taken_total", "Holds taken."),
		reservations.HoldClaimed:   m.counter("holds_claimed_total", "Holds that Nova's allocation replaced."),
		reservations.HoldConfirmed: ended.WithLabelValues("confirmed"),
		reservations.HoldReleased:  ended.WithLabelValues("released"),
		reservations.HoldCollected: ended.WithLabelValues("collected"),
		reservations.SlotDisplaced: m.counter("slots_displaced_total", "Slots that lost room on their host."),
		reservations.PoolShort:     m.counter("short_spells_total", "Times that a pool ceased to be whole."),
	}
}

// OnEvent is for engine.Options.
func (m *Metrics) OnEvent(event reservations.Event) {
	if counter := m.events[event.Kind]; counter != nil {
		counter.Inc()
	}
}
