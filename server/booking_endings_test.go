package server_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/cache"
	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/engine/datadir"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// withMember returns an app with one booking that ends after an hour, and its one member.
func withMember(t *testing.T, onEnd reservations.OnEnd, adjust ...func(*enginetest.Config, *reservations.BookingPolicy)) (a *bookingApp, booking, member string) {
	t.Helper()
	a = newBookingApp(t, onEnd, []int64{128, 128}, adjust...)
	booking = a.book(asked("alpha", "c4_m16", 1, 0, 1)).ID
	return a, booking, a.join("alpha", "c4_m16", booking)
}

// restart replaces the replica, whose successor Nova then calls.
func (a *bookingApp) restart(downtime time.Duration) {
	a.Kill(a.Engine())
	a.Clock.Advance(downtime)
	a.Redis.FastForward(time.Minute) // The lease ends.
	a.App = a.Another()
	a.Cloud.SetHook(a.Engine().Hook)
}

// unseen does something while Nova does not call us.
func (a *bookingApp) unseen(do func(context.Context)) {
	a.Clock.Advance(time.Minute)
	a.Cloud.SetHook(nil)
	do(a.Ctx)
	a.Cloud.SetHook(a.Engine().Hook)
}

func TestEndingWaitsForAnOperator(t *testing.T) {
	withDataDir := func(c *enginetest.Config, _ *reservations.BookingPolicy) {
		dir := t.TempDir()
		c.Engine = func(o *engine.Options) { o.DataDir = dir }
	}
	for name, c := range map[string]struct {
		obstacle string
		happen   func(a *bookingApp, member string)
	}{
		"it was down for the whole turnover": {"within the turnover", func(a *bookingApp, _ string) { a.restart(2 * time.Hour) }},
		"Redis was emptied":                  {"paused", func(a *bookingApp, _ string) { a.Redis.FlushAll() }},
		"Redis was emptied during a restart": {"paused", func(a *bookingApp, _ string) { a.Redis.FlushAll(); a.restart(0) }},
		"an operator has paused": {"paused", func(a *bookingApp, _ string) {
			a.call(http.MethodPut, "/api/v1/booking-pause", nil, http.StatusNoContent)
		}},
		"it is locked": {"locked", func(a *bookingApp, member string) { a.Must(a.Cloud.Lock(member)) }},
		"it was unshelved unseen": {"unshelved since", func(a *bookingApp, member string) {
			a.unseen(func(ctx context.Context) {
				a.Must(a.Cloud.Shelve(ctx, member))
				_, err := a.Cloud.Unshelve(ctx, member)
				a.Must(err)
			})
		}},
		"it was resized unseen": {"resized since", func(a *bookingApp, member string) {
			a.unseen(func(ctx context.Context) {
				_, err := a.Cloud.Resize(ctx, member, "c8_m32")
				a.Must(err)
				a.Must(a.Cloud.Confirm(ctx, member))
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a, booking, member := withMember(t, reservations.Delete, withDataDir)
			approve := bookingsPath + "/" + booking + "/end-servers"
			a.call(http.MethodPost, approve, nil, http.StatusConflict) // Its time is not up.
			c.happen(a, member)
			a.Run(20 * time.Second)
			if a.Clock.Now().Before(hour(1)) {
				a.until(hour(1))
			}
			a.wantWrites("")
			wantText(t, a.show(booking).Members[0].Obstacle, "waits for an operator", c.obstacle)
			a.call(http.MethodPost, approve, nil, http.StatusOK)
			a.Run(15 * time.Second)
			a.wantWrites("forceDelete", member)
		})
	}
}

func TestApprovalSettlesNoDoubtThatWasNotShown(t *testing.T) {
	a, booking, member := withMember(t, reservations.Delete)
	approve := bookingsPath + "/" + booking + "/end-servers"
	a.Must(a.Cloud.Lock(member))
	a.restart(2 * time.Hour)
	a.Run(20 * time.Second)
	wantText(t, a.show(booking).Members[0].Obstacle, "within the turnover")
	a.call(http.MethodPost, approve, nil, http.StatusOK)
	a.Run(15 * time.Second)
	a.wantWrites("")
	wantText(t, a.show(booking).Members[0].Obstacle, "locked")
	a.call(http.MethodPost, approve, nil, http.StatusOK)
	a.Run(time.Minute)
	a.wantWrites("forceDelete", member)
}

func TestJoinThatACancellationDidNotSeePausesEndings(t *testing.T) {
	a := newBookingApp(t, reservations.Delete, []int64{128, 128})
	booking := a.book(asked("alpha", "c4_m16", 1, 0, 1)).ID
	joined := a.Clock.Now()
	a.Run(time.Minute)
	a.call(http.MethodPatch, bookingsPath+"/"+booking, openapi.BookingUpdate{End: hour(1).Add(-30 * time.Minute)}, http.StatusOK)
	offline := &reservations.Member{Instance: "vm", Booking: booking, Project: "alpha", Joined: joined, Until: hour(1), Updated: joined}
	a.Must(a.Engine().Commit(a.Ctx, false, func(tx *reservations.Tx) error { tx.Adopt([]reservations.Record{offline}); return nil }))
	a.View(func(l *reservations.Ledger) {
		if l.EndingPause() == nil {
			t.Error("endings are not paused")
		}
	})
}

func TestImportPausesEndings(t *testing.T) {
	a, booking, member := withMember(t, reservations.Shelve)
	document := a.Do(a.AdminToken(), http.MethodGet, "/api/v1/export", nil).Body.Bytes()
	a.Redis.FlushAll()
	a.restart(0)
	if r := apptest.Decode[openapi.ImportResult](t, a.Do(a.AdminToken(), http.MethodPost, "/api/v1/import", document), http.StatusOK); r.Bookings != 1 {
		t.Fatalf("imported %+v", r)
	}
	a.until(hour(1))
	a.wantWrites("")
	wantText(t, a.show(booking).Members[0].Obstacle, "imported")
	a.call(http.MethodDelete, "/api/v1/booking-pause", nil, http.StatusNoContent)
	a.Run(2 * time.Second)
	a.wantWrites("shelve", member)
}

// embeddedIn gives each replica an empty embedded store, and a data directory.
func embeddedIn(t *testing.T, dir string) func(*enginetest.Config, *reservations.BookingPolicy) {
	return func(c *enginetest.Config, p *reservations.BookingPolicy) {
		c.Engine = func(o *engine.Options) {
			client, stop, err := cache.Embed()
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(stop)
			policy := reservations.DefaultPolicy()
			policy.Bookings = *p
			o.DataDir, o.Store = dir, cache.New(client, cache.Options{Policy: policy, Clock: o.Clock, Logger: o.Logger, Timeout: time.Minute})
		}
	}
}

func TestDataDirectoryThatMayBeABackupPausesEndings(t *testing.T) {
	for name, c := range map[string]struct {
		unused            time.Duration
		unstamped, paused bool
	}{
		"under two days old": {unused: 47 * time.Hour},
		"two days old":       {unused: 48 * time.Hour, paused: true},
		"without a stamp":    {unused: time.Minute, unstamped: true, paused: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			a := newBookingApp(t, reservations.Shelve, []int64{128}, embeddedIn(t, dir))
			booking := a.book(asked("alpha", "c4_m16", 2, 0, 50)).ID
			member := a.join("alpha", "c4_m16", booking)
			if c.unstamped {
				a.Must(os.Remove(filepath.Join(dir, datadir.StampFile)))
			}
			a.restart(c.unused)
			if kept := a.keptGiB(); kept != 16 {
				t.Errorf("%d GiB are kept, want the 16 that the member does not fill", kept)
			}
			if a.until(hour(50)); c.paused {
				a.wantWrites("")
				wantText(t, a.show(booking).Members[0].Obstacle, "may be a backup")
				a.call(http.MethodDelete, "/api/v1/booking-pause", nil, http.StatusNoContent)
				a.Run(2 * time.Second)
			}
			a.wantWrites("shelve", member)
		})
	}
}

func TestRestartOnTheEmbeddedStoreKeepsBookingsAndMembers(t *testing.T) {
	a, booking, member := withMember(t, reservations.Shelve, embeddedIn(t, t.TempDir()))
	a.call(http.MethodPatch, bookingsPath+"/"+booking, openapi.BookingUpdate{End: hour(2), Count: 2}, http.StatusOK)
	a.restart(time.Minute)
	if kept := a.keptGiB(); kept != 16 {
		t.Errorf("%d GiB are kept, want the 16 that the member does not fill", kept)
	}
	a.until(hour(1))
	a.wantWrites("")
	a.until(hour(2))
	a.wantWrites("shelve", member)
}

func TestNothingIsEndedInShadowModeOrWithoutTheStore(t *testing.T) {
	t.Run("every zone", func(t *testing.T) {
		a, _, _ := withMember(t, reservations.Delete, func(c *enginetest.Config, _ *reservations.BookingPolicy) {
			c.Engine = func(o *engine.Options) { o.Shadow = true }
		})
		a.until(hour(1))
		a.wantWrites("")
	})
	t.Run("its zone", func(t *testing.T) {
		a, booking, _ := withMember(t, reservations.Delete)
		a.Must(a.Engine().Commit(a.Ctx, false, func(tx *reservations.Tx) error { tx.SetShadow(enginetest.Zone, true); return nil }))
		a.until(hour(1))
		a.call(http.MethodPost, bookingsPath+"/"+booking+"/end-servers", nil, http.StatusOK)
		a.Run(15 * time.Second)
		a.wantWrites("")
	})
	t.Run("no store", func(t *testing.T) {
		a, _, member := withMember(t, reservations.Delete)
		a.Redis.SetError("LOADING Redis is loading the dataset in memory")
		a.Skip(hour(1).Sub(a.Clock.Now()))
		a.Skip(10 * time.Second)
		a.wantWrites("")
		a.Redis.SetError("")
		a.Run(20 * time.Second)
		a.wantWrites("forceDelete", member)
	})
}

func TestServerUnshelvedAfterItsBookingIsNoMember(t *testing.T) {
	a, booking, member := withMember(t, reservations.Shelve)
	a.Clock.Advance(59 * time.Minute)
	a.Must(a.Cloud.Shelve(a.Ctx, member))
	a.Clock.Advance(time.Minute) // No loop has seen it go.
	_, err := a.Cloud.Unshelve(a.Ctx, member)
	a.Must(err)
	a.Run(time.Minute)
	a.wantWrites("")
	if members := a.show(booking).Members; len(members) > 0 {
		t.Errorf("members = %+v", members)
	}
}

func TestServerThatCannotBeShelvedIsRetriedAndNeverDeleted(t *testing.T) {
	a, booking, member := withMember(t, reservations.Shelve)
	_, err := a.Cloud.Migrate(a.Ctx, member, "") // It now waits to be confirmed.
	a.Must(err)
	a.until(hour(1))
	for range 40 {
		a.Skip(time.Minute)
	}
	if m := a.show(booking).Members[0]; !m.Overstays {
		t.Errorf("member = %+v", m)
	} else {
		wantText(t, m.Obstacle, "409")
	}
	a.Must(a.Cloud.Confirm(a.Ctx, member))
	a.Skip(2 * time.Minute)
	if s, _ := a.Cloud.Server(member); s.Status != simcloud.StatusShelved {
		t.Errorf("status = %s\n%s", s.Status, a.Logs())
	}
	for _, w := range a.Cloud.Writes() {
		if w.Action != "shelve" {
			t.Errorf("Nova was asked to %s", w.Action)
		}
	}
}
