package cli

import (
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
)

func TestEveryViewShowsDevices(t *testing.T) {
	s := shellOn(t, apptest.Config{World: enginetest.Config{Hosts: []int64{256}}, Server: noAuth, Prepare: func(w *enginetest.World) {
		w.Must(w.Cloud.AddCards("hv-1", 4, "VGPU", 1, "CUSTOM_A16"))
		w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"resources:VGPU": "1"}}))
		w.Cloud.SetScheduler(simcloud.StockScheduler("NumInstancesFilter"))
	}})
	s.ok("flavor group show flavor:gpu").says("1 VGPU").lacks("do not keep")
	s.ok("fit --flavor gpu").says("gpu 4 VGPU")
	s.run(exitNoRoom, "commitment create alpha --flavor gpu --count 5").says("VGPU runs out first")
	s.ok("commitment create alpha --flavor gpu --count 3").says("3 VGPU")

	s.Boot("alpha", "gpu")
	s.Boot("beta", "gpu")
	refused, _ := s.TryBoot("beta", "gpu")
	s.Run(15 * time.Second)
	s.ok("explain", refused).says("VGPU is short on 1 of 1 host", "VGPU: needs 1; 2 open, of which other pools' slots keep 2")
	s.ok("status").says("az-a VGPU CUSTOM_A16 4 2 0 2 0 0", "az-a servers - 50 2 0 2 0 46")
	s.ok("host show hv-1").says("VGPU CUSTOM_A16 4 2 0 2 0 0")
	s.ok("host list --long").says("0 of 4 VGPU")
	s.ok("slot list --long").says("2 VGPU 2")
	s.ok("report -f json").says(`"class": "VGPU"`)
	s.ok("audit")
}
