package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	. "github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// addBoards gives a host child providers that have one VGPU and one CUSTOM_CODEC each.
func addBoards(w *World, host string, n int) {
	w.T.Helper()
	for i := range n {
		both := map[string]simcloud.Inventory{"VGPU": {Total: 1}, "CUSTOM_CODEC": {Total: 1}}
		_, err := w.Cloud.AddProvider(simcloud.ProviderSpec{Name: fmt.Sprint(host, "_board_", i), Parent: host, Other: both})
		w.Must(err)
	}
}

func TestClassesOfANumberedGroupNeedOneProvider(t *testing.T) {
	w := deviceCloud(t, 2, map[string]specs{
		"together": {"resources1:VGPU": "1", "resources1:CUSTOM_CODEC": "1"},
		"anywhere": {"resources:VGPU": "1", "resources:CUSTOM_CODEC": "1"},
		"with CPU": {"resources1:VGPU": "1", "resources1:VCPU": "1"},
	})
	w.Must(w.Cloud.AddCards("hv-1", 2, "VGPU", 1))
	w.Must(w.Cloud.AddCards("hv-1", 2, "CUSTOM_CODEC", 1))
	w.Start()
	wantFill(w, "beta", "together", 0)
	wantRejection(w, serversOf(w, "alpha", "together", 1), "no single provider has CUSTOM_CODEC and VGPU")
	wantRejection(w, serversOf(w, "alpha", "with CPU", 1), "no single provider has VCPU and VGPU")
	w.Must(w.Change(serversOf(w, "gamma", "anywhere", 2)))

	addBoards(w, "hv-2", 1)
	w.Run(10 * time.Second)
	wantRejection(w, serversOf(w, "alpha", "together", 2), "runs out first")
	w.Must(w.Change(serversOf(w, "alpha", "together", 1)))
	wantFill(w, "beta", "anywhere", 0)
	wantFill(w, "alpha", "together", 1)
}

// If strangers took the VGPU of some boards and the codec of the others, both classes would be free and no board of use.
func TestStrangersCannotSpoilEveryProviderOfAGroup(t *testing.T) {
	w := deviceCloud(t, 1, map[string]specs{
		"together": {"resources1:VGPU": "1", "resources1:CUSTOM_CODEC": "1"},
		"gpu":      {"resources:VGPU": "1"},
		"codec":    {"resources:CUSTOM_CODEC": "1"},
	})
	addBoards(w, "hv-1", 5)
	w.Start()
	w.Must(w.Change(serversOf(w, "alpha", "together", 1)))
	wantFill(w, "beta", "gpu", 2)
	wantFill(w, "beta", "codec", 2)
	w.Boot("alpha", "together")
}

func TestIsolatedGroupsOfTwoClassesNeedTwoProviders(t *testing.T) {
	w := deviceCloud(t, 1, map[string]specs{"apart": {"resources1:VGPU": "1", "resources2:CUSTOM_CODEC": "1", "group_policy": "isolate"}})
	addBoards(w, "hv-1", 1)
	w.Start()
	wantFill(w, "beta", "apart", 0)
	wantRejection(w, serversOf(w, "alpha", "apart", 1), "is below")
}

func TestBookingKeepsEnoughForOneCardToHaveItsGroup(t *testing.T) {
	two := specs{"resources:VGPU": "2"}
	w := deviceCloud(t, 1, map[string]specs{"one": {"resources:VGPU": "1"}, "two": two})
	w.Must(w.Cloud.AddCards("hv-1", 3, "VGPU", 2))
	w.Start()
	w.Must(w.Engine().Commit(w.Ctx, false, func(tx *reservations.Tx) error {
		return tx.Book(&reservations.Booking{
			ID: "b", Project: "alpha", Zone: Zone, Count: 1, Occurrences: []reservations.Occurrence{{Start: Epoch, End: Epoch.Add(time.Hour)}},
			Flavor: reservations.Flavor{Name: "two", MemoryMB: 4 * GiB, VCPUs: 1, ExtraSpecs: two},
		}, reservations.BookOptions{})
	}))
	wantFill(w, "beta", "one", 2) // A third could spoil the last whole card.
	_, err := w.Cloud.Create(w.Ctx, simcloud.CreateSpec{Project: "alpha", Flavor: "two", Booking: "b"})
	w.Must(err)
}

// A cap is for groups like this one, in which any mix of 128 GiB could need more cores than a host has.
func TestCappedCommitmentIsAcceptedOnlyWithItsDevices(t *testing.T) {
	for name, tc := range map[string]struct {
		denseVCPUs int64
		refusal    string
	}{"the host takes every size": {1, ""}, "a dense flavor ends the sizes": {32, "a group of their own"}} {
		t.Run(name, func(t *testing.T) {
			w := deviceCloud(t, 1, nil)
			w.Must(w.Cloud.AddCards("hv-1", 2, "VGPU", 1))
			w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "dense", MemoryMB: 4 * GiB, VCPUs: tc.denseVCPUs, ExtraSpecs: specs{"quota:hw_version": "ml"}}))
			w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "train", MemoryMB: 128 * GiB, VCPUs: 8, ExtraSpecs: specs{"quota:hw_version": "ml", "resources:VGPU": "1"}}))
			w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4 * GiB, VCPUs: 1, ExtraSpecs: specs{"resources:VGPU": "1"}}))
			w.Start()
			c := w.Commitment("alpha", 128)
			c.Group, c.Cap = "ml", reservations.Cap{Cores: 32}
			if tc.refusal != "" {
				wantRejection(w, c, tc.refusal)
				return
			}
			w.Must(w.Change(c))
			wantFill(w, "beta", "gpu", 1)
			w.Fill("beta", "plain_c2_m4")
			w.Boot("alpha", "train")
		})
	}
}
