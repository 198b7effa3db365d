package metrics

import (
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestDevicesAreCountedByClass(t *testing.T) {
	w := newCloud(t, 256)
	w.Must(w.Cloud.AddCards("hv-1", 2, "VGPU", 1, "CUSTOM_FAST"))
	w.Must(w.Cloud.AddCards("hv-1", 3, "VGPU", 1))
	specs := map[string]string{"resources:VGPU": "1", "trait:CUSTOM_FAST": "required"}
	w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: specs}))
	w.Start()
	c := w.Commitment("alpha", 4)
	c.Group = "flavor:gpu"
	w.Must(w.Change(c))

	const labels = `_devices{class="VGPU",zone="az-a"}`
	want(t, w.Metrics, map[string]float64{"zone_capacity" + labels: 5, "zone_slots" + labels: 1, "zone_free" + labels: 4})
	wantNone(t, w.Metrics, "_places", "failover_spare")

	w.AddHost("hv-2", enginetest.Zone, 256)
	w.Must(w.Cloud.AddCards("hv-2", 1, "VGPU", 1, "CUSTOM_FAST"))
	w.Run(10 * time.Second)
	w.Must(w.Engine().Commit(w.Ctx, false, func(tx *reservations.Tx) error { return tx.SetFailover(enginetest.Zone, reservations.ProtectCommitted) }))
	w.Run(2 * time.Second)
	want(t, w.Metrics, map[string]float64{"failover_spare" + labels: 1, "zone_slots" + labels: 1, "zone_free" + labels: 4})
}
