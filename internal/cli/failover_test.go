package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestFailoverFromPreviewToEvacuation(t *testing.T) {
	s := newShell(t, 128, 128)
	s.ok("commitment create alpha 64GiB")
	own := s.Boot("alpha", "c16_m64")
	s.Run(2 * time.Second)
	server, _ := s.Cloud.Server(own)

	s.ok("failover enable az-a --dry-run").says("dry run", "would be protected", "would keep 80 GiB", "64 GiB, on "+server.Host)
	s.ok("failover show az-a").says("Failover is off")
	s.ok("failover enable az-a").says("az-a is protected", "Spare room")
	s.ok("log").says("failover.enable")
	s.Fill("beta", "c4_m16")
	stranger, _ := s.TryBoot("beta", "c4_m16")
	s.Run(2 * time.Second)
	s.ok("explain "+stranger).says("kept for failover", "80 GiB are kept for failover")
	s.ok("status").says("Failover", "protected", "(kept for failover)")
	s.ok("host show "+server.Host).says("Failover", "protected", "Protected load")
	s.run(exitNoRoom, "host drain-preview "+server.Host).says("kept for failover takes 1 server")
	s.run(exitNoRoom, "commitment create gamma 16GiB").says("kept for failover")
	s.ok("audit")

	s.ok("failover enable az-a --protect all").says("EXPOSED", "Exposed hosts")
	s.run(exitUnhealthy, "failover show").says("az-a", "exposed")
	s.ok("failover enable az-a")
	s.Must(s.Cloud.SetForcedDown(server.Host, true))
	s.Run(6 * time.Second)
	s.ok("failover show az-a").says("Servers to evacuate", own)

	s.ok("failover disable az-a").says("Failover is off")
	s.Boot("beta", "c16_m64")
	s.run(exitNotFound, "failover enable az-z").says(`no zone "az-z"`)
	s.run(exitUsage, "failover enable az-a --protect some").says("committed")
}

func TestExportHasFailover(t *testing.T) {
	s := newShell(t, 128, 128)
	s.ok("failover enable az-a --protect all")
	document := s.ok("export").out
	restore := func(to *shell, text string) string {
		path := filepath.Join(t.TempDir(), "backup.json")
		to.Must(os.WriteFile(path, []byte(text), 0o600))
		return "import " + path
	}

	fresh := newShell(t, 128, 128)
	fresh.run(exitUsage, restore(fresh, strings.Replace(document, `"all"`, `"most"`, 1))).says("failover[0]", "protect must be")
	fresh.ok(restore(fresh, document))
	fresh.ok("failover show").says("all", "protected")

	s.ok("failover disable az-a")
	s.ok(restore(s, document)).says("Setting failover:az-a has changed", "here: protect none", "in the backup: protect all")
	s.ok("failover show").says("off")
	s.ok(restore(s, document)+" --restore failover:az-a").says("Failover zones 1", "is restored")
	s.ok("failover show").says("all", "protected")
	s.ok(restore(s, document)).lacks("has changed")
	s.ok("log").says("failover.restore")
}

func TestRefusalsNameWhatIsKeptForFailover(t *testing.T) {
	s := shellOn(t, apptest.Config{Server: noAuth, World: enginetest.Config{
		Hosts: []int64{128, 128}, Policy: func(p *reservations.Policy) { p.Bookings.OnEnd = reservations.Shelve },
	}, Prepare: func(w *enginetest.World) {
		w.Must(w.Cloud.AddCards("hv-1", 1, "VGPU", 1))
		w.Must(w.Cloud.AddCards("hv-2", 1, "VGPU", 1))
		w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"resources:VGPU": "1"}}))
	}})
	s.ok("failover enable az-a")
	s.ok("commitment create alpha --flavor gpu --count 1")
	stranger, _ := s.TryBoot("beta", "gpu")
	s.Run(2 * time.Second)
	s.ok("explain", stranger).says("VGPU: what the server needs is kept for failover")
	const booking = "booking create beta --flavor c16_m64 --count 3 --duration 3h"
	s.run(exitNoRoom, booking).says("beside what is kept for failover")

	s.AddHost("hv-b", "az-b", 256)
	s.Within(timeToNotice, "the zone is known", func() bool { return len(decoded[openapi.Status](s, "status").Zones) == 2 })
	s.run(exitUsage, booking).says("name a zone; this cloud has az-a, az-b")
}
