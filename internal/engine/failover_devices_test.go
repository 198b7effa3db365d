package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	. "github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// fillProtected lets gamma take all that it can of these flavors, in a zone that must stay protected.
func fillProtected(w *World, flavors ...string) {
	w.T.Helper()
	for range 2 { // The second round gets what a trim has given up.
		for _, flavor := range flavors {
			w.Fill("gamma", flavor)
		}
		w.Run(3 * time.Second)
	}
	if s := failoverOf(w); len(s.Exposed)+len(s.Unprotectable) > 0 {
		w.T.Fatalf("not everything is protected: %+v", s)
	}
}

// evacuateAll kills a server's host and evacuates alpha's servers from it, while gamma keeps asking for a flavor.
func evacuateAll(w *World, server, gammaWants string) {
	w.T.Helper()
	s, _ := w.Cloud.Server(server)
	servers := serversOn(w, s.Host, "alpha")
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	w.Must(w.Cloud.SetForcedDown(s.Host, true))
	for _, id := range servers {
		if _, err := w.Cloud.Evacuate(w.Ctx, id, simcloud.Target{}); err != nil {
			w.T.Fatalf("evacuating %s: %v; failover: %+v", id, err, failoverOf(w))
		}
		w.Fill("gamma", gammaWants)
	}
}

func TestGPUServersAreEvacuatedOnAFullZone(t *testing.T) {
	for name, tc := range map[string]struct {
		specs specs
		class string
	}{
		"vGPU": {specs{"resources:VGPU": "1"}, "VGPU"},
		"PCI":  {specs{"pci_passthrough:alias": "a100:1"}, pciClass},
	} {
		t.Run(name, func(t *testing.T) {
			w := deviceCloud(t, 4, map[string]specs{"gpu": tc.specs})
			for i := 1; i <= 3; i++ { // The cards of each host are of another kind, and the last host has none.
				w.Must(w.Cloud.AddCards(fmt.Sprint("hv-", i), 4, tc.class, 1, fmt.Sprint("CUSTOM_MODEL_", i)))
			}
			w.Start()
			setFailover(w, reservations.ProtectCommitted)
			w.Must(w.Change(serversOf(w, "alpha", "gpu", 6)))
			var servers []string
			for range 6 {
				servers = append(servers, w.Boot("alpha", "gpu"))
			}
			fillProtected(w, "gpu", "c4_m16")
			evacuateAll(w, servers[0], "gpu")
		})
	}
}

// Two free devices are of no use to a server that needs them on one card, if they are on two.
func TestEvacueeFindsItsDevicesOnOneCard(t *testing.T) {
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {0, 3, 1}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) { evacuatePair(t, order) })
	}
}

// evacuatePair deletes strangers that have one device each, in an order, until a server with two is protected.
func evacuatePair(t *testing.T, order []int) {
	w := deviceCloud(t, 2, map[string]specs{"pair": {"resources:VGPU": "2"}, "gpu": {"resources:VGPU": "1"}})
	w.Must(w.Cloud.AddCards("hv-1", 1, "VGPU", 2))
	w.Start()
	w.Must(w.Change(serversOf(w, "alpha", "pair", 1)))
	server := w.Boot("alpha", "pair")
	w.Must(w.Cloud.AddCards("hv-2", 2, "VGPU", 2))
	w.Run(10 * time.Second)
	others := wantFill(w, "gamma", "gpu", 4)
	setFailover(w, reservations.ProtectCommitted)
	for _, i := range order {
		if len(failoverOf(w).Exposed) > 0 {
			w.Must(w.Cloud.Delete(w.Ctx, others[i]))
			w.Run(10 * time.Second)
		}
	}
	fillProtected(w, "gpu")
	evacuateAll(w, server, "gpu")
}

// oldAndNewCards is a zone with failover whose two hosts each have so many cards, of a kind of their own.
func oldAndNewCards(t *testing.T, cards int) *World {
	t.Helper()
	w := deviceCloud(t, 2, map[string]specs{"gpu": {"resources:VGPU": "1"}})
	w.Must(w.Cloud.AddCards("hv-1", cards, "VGPU", 1, "CUSTOM_OLD"))
	w.Must(w.Cloud.AddCards("hv-2", cards, "VGPU", 1, "CUSTOM_NEW"))
	w.Start()
	setFailover(w, reservations.ProtectCommitted)
	return w
}

func TestBookedDevicesAreKeptOnAHostWithOtherCards(t *testing.T) {
	w := oldAndNewCards(t, 2)
	start := Epoch.Add(time.Hour)
	w.Must(w.Engine().Commit(w.Ctx, false, func(tx *reservations.Tx) error {
		return tx.Book(&reservations.Booking{
			ID: "b", Project: "alpha", Zone: Zone, Count: 2, Occurrences: []reservations.Occurrence{{Start: start, End: start.Add(time.Hour)}},
			Flavor: reservations.Flavor{Name: "gpu", MemoryMB: 4 * GiB, VCPUs: 1, ExtraSpecs: specs{"resources:VGPU": "1"}},
		}, reservations.BookOptions{})
	}))
	if s := failoverOf(w); s.SpareExtra.Of("VGPU") < 2 {
		t.Errorf("failover = %+v, want the booking's two devices in the spare", s)
	}
}

// ssdCloud has a server of alpha's on hv-1 whose flavor needs a trait that only hv-3 has too. hv-2 has the most room.
func ssdCloud(t *testing.T) (w *World, server string) {
	w = deviceCloud(t, 3, map[string]specs{"ssd": {"trait:CUSTOM_SSD": "required"}})
	w.Must(w.Cloud.SetTraits("hv-1", "CUSTOM_SSD"))
	w.Start()
	server = w.Boot("alpha", "ssd")
	w.Must(w.Cloud.SetTraits("hv-3", "CUSTOM_SSD"))
	w.Run(time.Minute)
	return w, server
}

func TestServerOfADeletedFlavorKeepsItsTraits(t *testing.T) {
	w, server := ssdCloud(t)
	w.Must(w.Cloud.DeleteFlavor("ssd"))
	w.Run(2 * time.Minute)
	setFailover(w, reservations.ProtectAll)
	fillProtected(w, "c32_m128", "c4_m16")
	evacuateAll(w, server, "c4_m16")
}

func TestPlaceOnAHostThatNoLongerSuitsIsReplaced(t *testing.T) {
	w, server := ssdCloud(t)
	setFailover(w, reservations.ProtectAll)
	w.Must(w.Cloud.SetDisabled("hv-1", true))
	w.Run(time.Minute)
	w.Must(w.Cloud.SetTraits("hv-3"))
	w.Must(w.Cloud.SetTraits("hv-2", "CUSTOM_SSD"))
	w.Run(time.Minute)
	s := failoverOf(w)
	if h, _ := w.Cloud.Host("hv-2"); len(s.Moves) != 1 || s.Moves[0].Instance != server || s.Moves[0].To != h.ID {
		t.Errorf("failover = %+v, want a place on hv-2", s)
	}
}

// What fit offers under failover must be accepted, and no more than that.
func TestFitLeavesOutTheDevicesThatTheSpareWouldNeed(t *testing.T) {
	for name, tc := range map[string]struct {
		cards []int
		want  int64
	}{
		"the emptiest host has too few": {[]int{1, 2, 2}, 3},
		"the emptiest host has none":    {[]int{0, 2, 2, 2}, 4},
		"one host has them all":         {[]int{4, 0, 0}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := deviceCloud(t, len(tc.cards), map[string]specs{"gpu": {"resources:VGPU": "1"}})
			for i, n := range tc.cards {
				if n > 0 {
					w.Must(w.Cloud.AddCards(fmt.Sprint("hv-", i+1), n, "VGPU", 1))
				}
			}
			w.Start()
			setFailover(w, reservations.ProtectCommitted)
			c := serversOf(w, "alpha", "gpu", tc.want)
			var fits int64
			w.View(func(l *reservations.Ledger) { fits = l.WouldFit(&c) })
			if fits != c.Amount {
				t.Errorf("%d GiB would fit, want %d", fits/GiB, c.Amount/GiB)
			}
			wantRejection(w, serversOf(w, "alpha", "gpu", tc.want+1), fmt.Sprintf("%d GiB would fit", c.Amount/GiB))
			w.Must(w.Change(c))
		})
	}
}

func TestRefusalNeverOffersWhatItHasRefused(t *testing.T) {
	w := oldAndNewCards(t, 1)
	w.Must(w.Change(serversOf(w, "alpha", "gpu", 1)))
	wantRejection(w, serversOf(w, "beta", "gpu", 1), "4 GiB more asked for, 0 GiB would fit")
}
