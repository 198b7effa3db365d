package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	. "github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

type specs = map[string]string

const pciClass = "CUSTOM_PCI_10DE_20B5"

// deviceCloud has hosts of 256 GiB and flavors of 4 GiB, so that RAM never runs out. It has no replica yet.
func deviceCloud(t *testing.T, hosts int, flavors map[string]specs) *World {
	t.Helper()
	aliases := specs{"a100": pciClass}
	w := NewCloud(t, Config{
		Hosts: slices.Repeat([]int64{256}, hosts), Cloud: simcloud.Options{PCIAliases: aliases},
		Policy: func(p *reservations.Policy) { p.PCIAliases, p.Bookings.OnEnd = aliases, reservations.Delete },
	})
	w.Cloud.SetScheduler(simcloud.StockScheduler()) // AggregateInstanceExtraSpecsFilter would take group_policy for its own.
	for name, extra := range flavors {
		w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: name, MemoryMB: 4 * GiB, VCPUs: 1, ExtraSpecs: extra}))
	}
	return w
}

// serversOf returns a commitment to servers of one of deviceCloud's flavors.
func serversOf(w *World, project, flavor string, count int64) reservations.Commitment {
	c := w.Commitment(project, 4*count)
	c.Group = "flavor:" + flavor
	return c
}

func wantRejection(w *World, c reservations.Commitment, words string) {
	w.T.Helper()
	if err := w.Change(c); err == nil || !strings.Contains(err.Error(), words) {
		w.T.Fatalf("committing %d GiB: %v, want a refusal with %q", c.Amount/GiB, err, words)
	}
}

func wantFill(w *World, project, flavor string, want int) []string {
	w.T.Helper()
	ids := w.Fill(project, flavor)
	if len(ids) != want {
		w.T.Fatalf("%s booted %d of %s, want %d\n%s", project, len(ids), flavor, want, dump(w))
	}
	return ids
}

func caveatsOf(w *World, id string) (text string) {
	w.View(func(l *reservations.Ledger) { text = strings.Join(l.Caveats(l.Commitment(id)), " ") })
	return text
}

func TestDevicesAreReservedLikeRAM(t *testing.T) {
	for name, tc := range map[string]struct {
		specs  specs
		class  string
		units  int64
		traits []string
	}{
		"vGPU":              {specs{"resources:VGPU": "1"}, "VGPU", 1, nil},
		"trait on the card": {specs{"resources:VGPU": "1", "trait:CUSTOM_A16": "required"}, "VGPU", 1, []string{"CUSTOM_A16"}},
		"numbered group":    {specs{"resources1:VGPU": "1", "trait1:CUSTOM_A16": "required"}, "VGPU", 1, []string{"CUSTOM_A16"}},
		"two of a card":     {specs{"resources:CUSTOM_FPGA": "2"}, "CUSTOM_FPGA", 2, nil},
		"PCI":               {specs{"pci_passthrough:alias": "a100:1"}, pciClass, 1, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := deviceCloud(t, 3, map[string]specs{"gpu": tc.specs})
			w.Must(w.Cloud.AddCards("hv-1", 4, tc.class, tc.units, tc.traits...))
			w.Must(w.Cloud.AddCards("hv-2", 2, tc.class, tc.units, tc.traits...))
			w.Start()

			wantRejection(w, serversOf(w, "alpha", "gpu", 7), "24 GiB would fit: "+tc.class+" runs out first")
			c, rest := serversOf(w, "alpha", "gpu", 4), serversOf(w, "gamma", "gpu", 2)
			w.Must(w.Change(c, rest))
			wantFill(w, "beta", "gpu", 0)
			rest.Status = reservations.Deleted
			w.Must(w.Change(rest))
			wantFill(w, "beta", "gpu", 2)
			w.Fill("beta", "c4_m16")

			own := wantFill(w, "alpha", "gpu", 4)
			settle(w)
			w.Must(w.Cloud.Delete(w.Ctx, own[0]))
			wantFill(w, "beta", "gpu", 0)
			wantFill(w, "alpha", "gpu", 1)
			settle(w)
			if caveats := caveatsOf(w, c.ID); w.State(c.ID) != reservations.StateAccepted || caveats != "" {
				t.Errorf("the commitment is %s with the caveats %q", w.State(c.ID), caveats)
			}
			w.Run(10 * time.Second)
			wantQuiet(w, time.Minute)
		})
	}
}

// The second replica decides on a mirror that lacks the first one's hold, so only the script can refuse it.
func TestTwoReplicasDoNotGiveAwayOneCardTwice(t *testing.T) {
	w := deviceCloud(t, 1, map[string]specs{"gpu": {"resources:VGPU": "1"}})
	w.Must(w.Cloud.AddCards("hv-1", 2, "VGPU", 1))
	first, second := w.Start(), w.Start()
	w.Must(w.Change(serversOf(w, "alpha", "gpu", 1)))
	w.Run(10 * time.Second)

	wantAnswer(w, first, body(w, "beta", "gpu", "hv-1"), "hv-1")
	wantAnswer(w, second, body(w, "gamma", "gpu", "hv-1"))
	wantAnswer(w, second, body(w, "alpha", "gpu", "hv-1"), "hv-1")
}

func TestNovaMayTakeAnyCardThatWouldDo(t *testing.T) {
	w := deviceCloud(t, 1, map[string]specs{
		"any":  {"resources:VGPU": "1"},
		"fast": {"resources:VGPU": "1", "trait:CUSTOM_FAST": "required"},
		"slow": {"resources:VGPU": "1", "trait:CUSTOM_FAST": "forbidden"},
	})
	w.Must(w.Cloud.AddCards("hv-1", 2, "VGPU", 1, "CUSTOM_FAST"))
	w.Must(w.Cloud.AddCards("hv-1", 4, "VGPU", 1))
	w.Start()
	wantRejection(w, serversOf(w, "alpha", "any", 3), "VGPU runs out first")
	w.Must(w.Change(serversOf(w, "alpha", "fast", 2)))

	wantFill(w, "beta", "any", 0)
	w.Boot("beta", "slow")
	wantFill(w, "alpha", "fast", 2)
	wantFill(w, "beta", "any", 3) // Now Nova can take only the others.
}

func TestRequestGroupMustFitOneCard(t *testing.T) {
	for name, flavor := range map[string]specs{
		"two of one card":     {"resources:VGPU": "2"},
		"two different cards": {"resources1:VGPU": "1", "resources2:VGPU": "1", "group_policy": "isolate"},
	} {
		t.Run(name, func(t *testing.T) {
			w := deviceCloud(t, 1, map[string]specs{"one": {"resources:VGPU": "1"}, "two": flavor, "five": {"resources:VGPU": "5"}})
			w.Must(w.Cloud.AddCards("hv-1", 3, "VGPU", 4))
			w.Start()
			wantRejection(w, serversOf(w, "alpha", "five", 1), "no single card can give 5 VGPU")
			w.Must(w.Change(serversOf(w, "alpha", "two", 2)))
			if len(w.Fill("beta", "one")) < 5 {
				t.Errorf("too many devices are kept\n%s", dump(w))
			}
			w.Boot("alpha", "two")
			w.Fill("beta", "one")
			w.Boot("alpha", "two")
		})
	}
}

func TestSlotsWithoutDevicesAvoidHostsThatHaveSome(t *testing.T) {
	w := deviceCloud(t, 2, nil)
	w.Must(w.Cloud.AddCards("hv-1", 1, "VGPU", 1))
	w.Start()
	w.Commit("alpha", 256)
	w.WantSlots("alpha", gibs{"hv-2": 256})
	w.Commit("beta", 128)
	w.WantSlots("beta", gibs{"hv-1": 128})
}

func TestCardThatIsAddedLaterIsFound(t *testing.T) {
	w := deviceCloud(t, 1, map[string]specs{"gpu": {"resources:VGPU": "1"}})
	w.Start()
	wantRejection(w, serversOf(w, "alpha", "gpu", 1), "Placement has no inventory of VGPU")
	w.Must(w.Cloud.AddCards("hv-1", 1, "VGPU", 1)) // The host's own generation stays as it is.
	w.Run(10 * time.Second)
	w.Must(w.Change(serversOf(w, "alpha", "gpu", 1)))
}

func TestDevicesThatCannotBeCounted(t *testing.T) {
	w := deviceCloud(t, 1, map[string]specs{"nic": {"pci_passthrough:alias": "nic:1"}})
	w.Start()
	c := serversOf(w, "alpha", "nic", 1)
	w.Must(w.Change(c))
	if got := caveatsOf(w, c.ID); !strings.Contains(got, "report_in_placement") || !strings.Contains(got, "pci_aliases") {
		t.Errorf("caveats = %q, want both settings named", got)
	}
	exact := serversOf(w, "beta", "nic", 1)
	exact.Terms.Exact = "nic"
	wantRejection(w, exact, "report_in_placement")
}

func TestDevicesAreACaveatUntilTheStoreIsUpgraded(t *testing.T) {
	w := deviceCloud(t, 2, map[string]specs{"gpu": {"resources:VGPU": "1"}})
	w.Must(w.Cloud.AddCards("hv-2", 2, "VGPU", 1))
	w.AddReplica().Store().BeginAtFormat1()
	w.Within(30*time.Second, "the replica is ready", func() bool { return w.Engine().Ready() == nil })
	c := serversOf(w, "alpha", "gpu", 2)
	w.Must(w.Change(c))
	if got := caveatsOf(w, c.ID); !strings.Contains(got, "store upgrade") {
		t.Errorf("caveats = %q, want the upgrade named", got)
	}
	if stored := w.Redis.Dump(); strings.Contains(stored, "VGPU ") || strings.Contains(stored, "tree_read") {
		t.Errorf("the store has what format 1 does not know:\n%s", stored)
	}

	w.Must(update(w.Ctx, w.Engine(), (*reservations.Tx).Upgrade))
	w.Run(10 * time.Second)
	if caveats := caveatsOf(w, c.ID); w.State(c.ID) != reservations.StateAccepted || caveats != "" {
		t.Errorf("the commitment is %s with the caveats %q\n%s", w.State(c.ID), caveats, dump(w))
	}
	wantFill(w, "beta", "gpu", 0)
	wantFill(w, "alpha", "gpu", 2)
}

func limitServers(w *World, limit int) {
	w.T.Helper()
	s := reservations.Scheduler{Filters: []string{"ComputeFilter", "NumInstancesFilter"}, MaxServersPerHost: limit}
	w.Must(update(w.Ctx, w.Engine(), func(tx *reservations.Tx) { tx.ObserveScheduler(s) }))
}

func TestSlotKeepsAPlaceUnderTheServerLimit(t *testing.T) {
	for _, limitFirst := range []bool{true, false} {
		t.Run(fmt.Sprint("limit first ", limitFirst), func(t *testing.T) {
			w := NewCloud(t, Config{Hosts: []int64{256}, Cloud: simcloud.Options{Shape: simcloud.ShapeSAP2025}})
			run(w, "beta", "plain_c2_m4", "hv-1")
			w.Start()
			if limitFirst {
				limitServers(w, 8)
			}
			c := w.Commit("alpha", 64) // Which may be four servers.
			limitServers(w, 8)

			wantRejection(w, serversOf(w, "gamma", "plain_c2_m4", 4), "max_instances_per_host")
			wantFill(w, "beta", "plain_c2_m4", 3)
			own := wantFill(w, "alpha", "c4_m16", 4)
			settle(w)
			w.Must(w.Cloud.Delete(w.Ctx, own[0]))
			wantFill(w, "beta", "plain_c2_m4", 0)
			if caveats := caveatsOf(w, c.ID); w.State(c.ID) != reservations.StateAccepted || caveats != "" {
				t.Errorf("the commitment is %s with the caveats %q", w.State(c.ID), caveats)
			}

			limitServers(w, 0)
			w.WantSlots("alpha", gibs{"hv-1": 16})
			w.Boot("beta", "plain_c2_m4")
		})
	}
}

func TestTinyFlavorDoesNotTakeAllPlaces(t *testing.T) {
	w := NewCloud(t, Config{Hosts: []int64{800}})
	w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "tiny", MemoryMB: 4 * GiB, VCPUs: 1, ExtraSpecs: specs{"quota:hw_version": Group}}))
	w.Start()
	limitServers(w, 50)
	if got := caveatsOf(w, w.Commit("alpha", 768).ID); !strings.Contains(got, "places for 48 servers, and have room for 192") {
		t.Errorf("caveats = %q, want the number of places", got)
	}
}

func TestLowServerLimitBreaksNoPiece(t *testing.T) {
	w := New(t, Config{Hosts: []int64{256, 256}})
	c := w.Commit("alpha", 128)
	limitServers(w, 3)
	wantFill(w, "beta", "plain_c2_m4", 3)
	if got := caveatsOf(w, c.ID); w.State(c.ID) != reservations.StateAccepted || !strings.Contains(got, "places for 3 servers") {
		t.Errorf("the commitment is %s with the caveats %q", w.State(c.ID), got)
	}
	w.Boot("alpha", "c32_m128")
}

// With report_in_placement alone, nova-compute adds a server's PCI devices some time after the scheduler's claim.
func TestHoldKeepsDevicesUntilPlacementShowsThem(t *testing.T) {
	w := NewCloud(t, Config{Hosts: []int64{256}, Policy: func(p *reservations.Policy) { p.PCIAliases = specs{"a100": pciClass} }})
	w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4 * GiB, VCPUs: 1, ExtraSpecs: specs{"pci_passthrough:alias": "a100:1"}}))
	w.Must(w.Cloud.AddCards("hv-1", 2, pciClass, 1))
	w.Start()
	w.Must(w.Change(serversOf(w, "alpha", "gpu", 1)))

	w.Boot("beta", "gpu") // This cloud's scheduler claims no device.
	w.Run(30 * time.Second)
	if holds := w.Holds(); len(holds) != 1 || holds[0].State != reservations.Claimed {
		t.Fatalf("holds = %+v, want one that is claimed and waits", holds)
	}
	wantFill(w, "beta", "gpu", 0)
	eventually(w, 3*time.Minute, "the device that never showed is free again", func() bool { return w.Host("hv-1").Extra.Free.Of(pciClass) == 1 })
}

func TestCommitmentsWithTermsKeepDevicesAndPlaces(t *testing.T) {
	for name, change := range map[string]func(*reservations.Commitment){
		"exact":  func(c *reservations.Commitment) { c.Terms.Exact = "gpu" },
		"spread": func(c *reservations.Commitment) { c.Terms.Exact, c.Terms.MaxPerHost = "gpu", 2 },
		"capped": func(c *reservations.Commitment) { c.Cap = reservations.Cap{Cores: 4, LimitsDisk: true} },
	} {
		t.Run(name, func(t *testing.T) {
			w := deviceCloud(t, 2, map[string]specs{"gpu": {"resources:VGPU": "1"}})
			settings := simcloud.StockScheduler("NumInstancesFilter")
			settings.MaxServersPerHost = 5
			w.Cloud.SetScheduler(settings)
			w.Must(w.Cloud.AddCards("hv-1", 3, "VGPU", 1))
			w.Must(w.Cloud.AddCards("hv-2", 3, "VGPU", 1))
			w.Start()
			c, tooMany := serversOf(w, "alpha", "gpu", 4), serversOf(w, "gamma", "gpu", 3)
			change(&c)
			change(&tooMany)
			w.Must(w.Change(c))
			wantRejection(w, tooMany, "VGPU")

			w.Boot("beta", "plain_c2_m4") // This call tells the limit.
			w.Run(3 * time.Second)
			wantFill(w, "beta", "gpu", 2)
			wantFill(w, "beta", "plain_c2_m4", 3)
			own := wantFill(w, "alpha", "gpu", 4)
			settle(w)
			w.Must(w.Cloud.Delete(w.Ctx, own[0]))
			wantFill(w, "beta", "plain_c2_m4", 0)
			wantFill(w, "alpha", "gpu", 1)
		})
	}
}

func TestPoolKeepsNoRAMWhoseDeviceHasGoneToAnother(t *testing.T) {
	w := deviceCloud(t, 2, map[string]specs{"gpu": {"resources:VGPU": "1"}})
	w.Must(w.Cloud.AddCards("hv-1", 1, "VGPU", 1))
	w.Must(w.Cloud.AddCards("hv-2", 1, "VGPU", 1))
	w.Start()
	c := serversOf(w, "alpha", "gpu", 1)
	w.Must(w.Change(c))
	own, _ := w.Cloud.Server(w.Boot("alpha", "gpu"))
	other, _ := w.Cloud.Server(w.Boot("beta", "gpu"))
	w.Run(15 * time.Second)

	w.Must(w.Cloud.Delete(w.Ctx, own.ID))
	w.Must(w.Cloud.SetForcedDown(other.Host, true))
	_, err := w.Cloud.Evacuate(w.Ctx, other.ID, simcloud.Target{Host: own.Host, Force: true})
	w.Must(err)
	w.Run(15 * time.Second)
	w.View(func(l *reservations.Ledger) {
		if short := l.PoolTotals(c.PoolKey, w.Clock.Now()).Short[reservations.RAM]; short != c.Amount {
			t.Errorf("the pool is short of %d MiB, want %d", short, c.Amount)
		}
	})
}
