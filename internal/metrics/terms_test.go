package metrics

import (
	"testing"

	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestCommitmentsAreCountedByTerm(t *testing.T) {
	w := newWorld(t, 256, 256)
	w.Commit("alpha", 16)
	wantNone(t, w.Metrics, "commitments_with_terms")

	exact, spread, capped := w.Commitment("alpha", 16), w.Commitment("beta", 32), w.Commitment("alpha", 64)
	exact.Terms = reservations.Terms{Exact: "c4_m16"}
	spread.Terms = reservations.Terms{Exact: "c4_m16", MaxPerHost: 1, Projects: reservations.NewIDs("gamma")}
	capped.Cap = reservations.Cap{Cores: 8} // The plain commitment in its pool has none.
	w.Must(w.Change(exact, spread, capped))
	with := func(term string) string {
		return `commitments_with_terms{group="2101",term="` + term + `",zone="az-a"}`
	}
	want(t, w.Metrics, map[string]float64{with("exact"): 2, with("max_per_host"): 1, with("shared"): 1, with("cap"): 1})

	spread.Status, capped.Status = reservations.Deleted, reservations.Deleted
	w.Must(w.Change(spread, capped))
	want(t, w.Metrics, map[string]float64{with("exact"): 1})
	wantNone(t, w.Metrics, "max_per_host", `"shared"`, `"cap"`)
}
