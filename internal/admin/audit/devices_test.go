package audit_test

import (
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/admin/audit"
	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestDriftInDevicesAloneIsFoundAndRepaired(t *testing.T) {
	for flavor, detail := range map[string]string{
		"gpu":         "has VGPU=1 in Placement and no devices in the ledger",
		"plain_c2_m4": "has no devices in Placement and VGPU=1 in the ledger",
	} {
		t.Run(flavor, func(t *testing.T) {
			w := newWorld(t, 128)
			w.Must(w.Cloud.AddCards("hv-1", 2, "VGPU", 1))
			w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"resources:VGPU": "1"}}))
			w.Start()
			id := w.Boot("alpha", flavor)
			w.Run(3 * time.Second)
			w.stall()
			w.wantFound(false)

			// A faulty read has the host's own provider right, and the opposite for its cards.
			host := w.Host("hv-1")
			root, err := w.Engine().Cloud().Allocations(w.Ctx, host.ID)
			w.Must(err)
			devices := map[string]map[string]reservations.Extra{host.Inventory.Cards[0].Provider: {}, host.Inventory.Cards[1].Provider: {}}
			if flavor != "gpu" {
				devices[host.Inventory.Cards[0].Provider][id] = reservations.NewExtra(map[string]int64{"VGPU": 1})
			}
			_, err = w.Engine().Update(w.Ctx, func(tx *reservations.Tx) error {
				tx.ObserveHosts([]reservations.HostRead{{Host: host.ID, Began: tx.Mark(tx.Now()), Allocations: root.Consumers, Devices: devices}})
				return nil
			})
			w.Must(err)

			report, err := w.auditors[0].Run(w.Ctx, false)
			if w.Must(err); len(report.Differences) != 1 || !strings.Contains(report.Differences[0].Detail, detail) {
				t.Fatalf("found %+v, want %q", report.Differences, detail)
			}
			w.wantFound(true, "allocation hv-1.test")
			w.wantFound(false)
		})
	}
}

func TestDevicesThatNovaHasYetToClaimAreNoDifference(t *testing.T) {
	w := &world{}
	w.World = enginetest.NewCloud(t, enginetest.Config{
		Hosts:  []int64{128},
		Policy: func(p *reservations.Policy) { p.PCIAliases = map[string]string{"a100": "CUSTOM_A100"} },
		Setup:  func(e *engine.Engine) { w.auditors = append(w.auditors, audit.New(e)) },
	})
	w.Must(w.Cloud.AddCards("hv-1", 1, "CUSTOM_A100", 1))
	w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"pci_passthrough:alias": "a100:1"}}))
	w.Start()
	w.stall()
	w.Boot("alpha", "gpu") // This cloud's scheduler claims no device.
	w.Run(3 * time.Second)
	if running := w.Host("hv-1").Extra.Running.Of("CUSTOM_A100"); running != 1 {
		t.Fatalf("the ledger counts %d devices as running, want 1", running)
	}
	w.wantFound(false)
}
