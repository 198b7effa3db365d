package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestGPUsCanBeBooked(t *testing.T) {
	w := enginetest.NewCloud(t, enginetest.Config{Hosts: []int64{256, 256}, Policy: func(p *reservations.Policy) { p.Bookings.OnEnd = reservations.Delete }})
	flavors := map[string]map[string]string{"gpu": {"resources:VGPU": "1"}, "uncounted": {"pci_passthrough:alias": "a100:1"}}
	for name, specs := range flavors {
		w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: name, MemoryMB: 4096, VCPUs: 1, ExtraSpecs: specs}))
	}
	w.Must(w.Cloud.AddCards("hv-1", 4, "VGPU", 1))
	w.Start()
	book := func(id, flavor string, count int64, after time.Duration) error {
		start := enginetest.Epoch.Add(after)
		return w.Engine().Commit(w.Ctx, false, func(tx *reservations.Tx) error {
			return tx.Book(&reservations.Booking{
				ID: id, Project: "alpha", Zone: enginetest.Zone, Count: count, Occurrences: []reservations.Occurrence{{Start: start, End: start.Add(time.Hour)}},
				Flavor: reservations.Flavor{Name: flavor, MemoryMB: 4096, VCPUs: 1, ExtraSpecs: flavors[flavor]},
			}, reservations.BookOptions{})
		})
	}
	w.Must(book("now", "gpu", 3, 0))
	w.Must(book("later", "gpu", 3, 2*time.Hour))
	if err := book("clash", "gpu", 2, 0); err == nil || !strings.Contains(err.Error(), "only 1") {
		t.Errorf("booking five of four cards: %v", err)
	}
	if err := book("pci", "uncounted", 1, 0); err == nil || !strings.Contains(err.Error(), "report_in_placement") {
		t.Errorf("booking devices that cannot be counted: %v", err)
	}
	if strangers := w.Fill("beta", "gpu"); len(strangers) != 1 {
		t.Fatalf("a stranger got %d cards, want 1", len(strangers))
	}
	_, err := w.Cloud.Create(w.Ctx, simcloud.CreateSpec{Project: "alpha", Flavor: "gpu", Count: 3, Booking: "now"})
	w.Must(err)
	w.Run(5 * time.Second)
	w.Skip(time.Hour)
	w.Run(15 * time.Second)
	if _, ok := w.TryBoot("beta", "gpu"); ok || len(w.Cloud.Writes()) != 3 {
		t.Errorf("a stranger got a card between the bookings (%t), or not all three members were ended: %v", ok, w.Cloud.Writes())
	}
}

func TestRedisThatWentBackInTimeLosesNoBookingAndEndsNobody(t *testing.T) {
	for _, remembers := range []string{"a replica", "the data directory"} {
		t.Run(remembers, func(t *testing.T) {
			config := enginetest.Config{Hosts: []int64{64}, Policy: func(p *reservations.Policy) { p.Bookings.OnEnd = reservations.Delete }}
			if remembers == "the data directory" {
				dir := t.TempDir()
				config.Engine = func(o *engine.Options) { o.DataDir = dir }
			}
			w := enginetest.New(t, config)
			bookUntil := func(id string, end time.Duration) {
				w.Must(w.Engine().Commit(w.Ctx, false, func(tx *reservations.Tx) error {
					b := &reservations.Booking{
						ID: id, Project: "alpha", Zone: enginetest.Zone, Count: 1, Occurrences: []reservations.Occurrence{{Start: enginetest.Epoch}},
						Flavor: reservations.Flavor{Name: "c8_m32", MemoryMB: 32 * enginetest.GiB, VCPUs: 8, RootGB: 10},
					}
					if old := tx.Booking(id); old != nil {
						b = old.Edit()
					}
					b.Occurrences[0].End = enginetest.Epoch.Add(end)
					return tx.Book(b, reservations.BookOptions{})
				}))
			}
			join := func(id string) {
				_, err := w.Cloud.Create(w.Ctx, simcloud.CreateSpec{Project: "alpha", Flavor: "c8_m32", Booking: id})
				w.Must(err)
				w.Run(5 * time.Second)
			}
			bookUntil("extended", time.Hour)
			join("extended")
			old := dumpRedis(w)
			bookUntil("extended", 2*time.Hour)
			bookUntil("new", 2*time.Hour)

			if restoreRedis(w, old); remembers == "the data directory" {
				restart(w)
			}
			wantFull(w, "right after the loss")
			online(w)
			w.Run(15 * time.Second)
			restart(w) // What follows rests on what Redis has been given back.
			wantFull(w, "after a restart")
			join("new")
			w.View(func(l *reservations.Ledger) {
				if end := l.Booking("extended").Occurrences[0].End; !end.Equal(enginetest.Epoch.Add(2 * time.Hour)) {
					t.Errorf("the extended booking ends at %s", end)
				}
			})
			w.Skip(2 * time.Hour)
			w.Run(15 * time.Second)
			if writes := w.Cloud.Writes(); len(writes) > 0 {
				t.Errorf("endings were not paused: %v", writes)
			}
		})
	}
}
