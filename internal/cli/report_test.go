package cli

import (
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/openapi"
)

func TestReport(t *testing.T) {
	s := newShell(t, 256)
	s.ok("commitment create alpha 128GiB")
	s.Boot("alpha", "c8_m32")
	s.Run(40 * time.Second)
	s.ok("report --since 36s").says("COMMITTED GIB HOURS", "alpha Default 2101 az-a 1.28 0.32 0.96 0.00").lacks("CORE").lacks("not measured")
	s.ok("report --since 36s -f csv").says("committed_gib_hours,used_gib_hours,idle_gib_hours,short_gib_hours", "1.28,0.32,0.96,0,")
	s.ok("report --month 2027-01").says("From 2027-01-01T00:00:00Z", "81.00 of 81.01 hours were not measured")
	if r := decoded[openapi.UsageReport](s, "report --month 2026-12"); r.UnmeasuredHours != 744 || len(r.Items) != 0 {
		t.Errorf("the report of a month before the first start = %+v", r)
	}
	s.run(exitUsage, "report --month 2027-13").says("not a month such as")
	s.run(exitUsage, "report --month 2027-02").says("has not begun")
	s.run(exitUsage, "report --month 2027-01 --since 1d").says("not both")
}

func TestReportDoesNotAddUpClassesOfDevice(t *testing.T) {
	s := newShell(t, 256)
	s.Must(s.Cloud.AddCards("hv-1", 4, "VGPU", 1, "CUSTOM_A16"))
	s.Must(s.Cloud.AddCards("hv-1", 1, "CUSTOM_NIC", 8, "CUSTOM_FAST"))
	s.Must(s.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"resources:VGPU": "1", "resources:CUSTOM_NIC": "2"}}))
	s.Run(time.Minute)
	s.ok("commitment create alpha --flavor gpu --count 2")
	s.Run(40 * time.Second)
	s.ok("report --since 36s").says("0.08 0.00 0.08 0.00 CUSTOM_NIC 0.04", "az-a 0.00 0.00 0.00 0.00 VGPU 0.02")
}
