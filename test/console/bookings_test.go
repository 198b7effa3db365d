package console

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestTenantBooksFromTheCalendar(t *testing.T) {
	app := newApp(t, apptest.Config{World: enginetest.Config{Hosts: []int64{256}, Policy: func(p *reservations.Policy) {
		p.Bookings.OnEnd, p.Bookings.SelfService, p.Bookings.MaxShare = "shelve", true, 1
	}}})
	b := newBrowser(t, app)
	b.expectFailures("status of 401", "status of 409")
	tomorrow := app.Clock.Now().UTC().Add(24 * time.Hour).Truncate(24 * time.Hour)
	hour := func(clock string) string {
		return `.calendar [title^="` + tomorrow.Format("Mon 2 Jan") + ", " + clock + `"]`
	}

	b.open("#/bookings?flavor=c16_m64")
	b.press(".login", "Use a token")
	b.fill("[name=token]", app.Token("alpha", "member")+kb.Enter)
	b.press(hour("10:00"), "4")
	b.await(`$("dialog [name=start]")?.value === %s && !$("dialog [name=project]")`, tomorrow.Format(time.DateOnly)+"T10:00")
	b.setTime("dialog [name=end]", tomorrow.Add(13*time.Hour))
	b.fill("dialog [name=name]", "course")
	b.fill("dialog [name=times]", "2")
	b.fill("dialog [name=count]", "5"+kb.Enter)
	b.await(`$("dialog .notice.bad") !== null`)
	b.fill("dialog [name=count]", "3"+kb.Enter)
	b.see("dialog .preview", "3 × c16_m64")
	b.looksRight("booking-create")
	b.confirm("Last of 2 times", "shelved")

	b.see("[aria-label=Bookings] tr", "course", "3 × c16_m64", "accepted", "every 7 days")
	b.see(hour("12:00")+".booked", "1")
	b.see(hour("15:00")+":not(.booked)", "4")
	b.looksRight("bookings")
	b.press("main", "Later week")
	b.await(`location.hash.includes("week=1") && $$(".calendar .booked").length === 3`)

	b.press("[aria-label=Bookings]", "course")
	b.see("main", "--hint booking=")
	b.press("main", "Change")
	b.fill("dialog [name=count]", "2"+kb.Enter)
	b.confirm("2 × c16_m64")
	b.see("main", "2 × c16_m64")
	b.check(`!document.body.innerText.includes("hv-1")`)
	b.looksRight("booking")
	b.press("main", "Cancel")
	b.confirm("No server has joined")
	b.see("main", "cancelled")
	if free := app.Host("hv-1").Free[reservations.MemoryMB]; free != 256*enginetest.GiB {
		t.Errorf("%d MiB are free after the booking, want all", free)
	}
}

// runningBooking returns an app whose one booking has an hour left, and deletes its members then.
func runningBooking(t *testing.T) (app *apptest.App, id string) {
	t.Helper()
	app = newApp(t, apptest.Config{Server: noAuth, World: enginetest.Config{Hosts: []int64{256}, Policy: func(p *reservations.Policy) {
		p.Bookings.OnEnd = reservations.Delete
	}}})
	asked := openapi.NewBooking{Project: "alpha", Flavor: "c4_m16", Count: 2, End: app.Clock.Now().Add(time.Hour)}
	return app, apptest.Decode[openapi.Booking](t, app.Do("", "POST", "/api/v1/bookings", asked), http.StatusCreated).ID
}

func join(app *apptest.App, booking string) (server string) {
	app.T.Helper()
	op, err := app.Cloud.Create(app.Ctx, simcloud.CreateSpec{Project: "alpha", Flavor: "c4_m16", Booking: booking})
	app.Must(err)
	app.Run(2 * time.Second)
	return op.ServerID()
}

// wantDeleted lets the loops run, and wants Nova to have been told to delete just these servers.
func wantDeleted(app *apptest.App, servers ...string) {
	app.T.Helper()
	app.Run(15 * time.Second)
	var got []string
	for _, w := range app.Cloud.Writes() {
		got = append(got, w.Server)
	}
	if !slices.Equal(got, servers) {
		app.T.Fatalf("Nova was told to delete %v, want %v", got, servers)
	}
}

func TestOperatorEndsTheMembersThatAreDue(t *testing.T) {
	app, id := runningBooking(t)
	member := join(app, id)
	app.Boot("alpha", "c4_m16") // No member, so it stays.
	app.Must(app.Cloud.Lock(member))
	b := newBrowser(t, app)
	b.open("#/booking?id=" + id)
	b.see("[aria-label=Members] tr", member[:8])
	b.check(`!document.body.innerText.includes("End those")`)

	app.Skip(time.Hour)
	wantDeleted(app)
	b.open("#/booking?id=" + id)
	b.see("[aria-label=Members] tr", "waits for an operator", "locked")
	b.press("main", "End those that are due")
	b.see("dialog .preview", fetch[openapi.Booking](app, "/bookings/"+id).Members[0].Name)
	b.looksRight("booking-end-due")
	wantDeleted(app)
	b.confirm("deleted")
	wantDeleted(app, member)
	b.pollsNow()
	b.await(`!document.body.innerText.includes(%s) && !document.body.innerText.includes("End those")`, member[:8])
}

func TestCancellingEndsMembersOnlyAfterAWarning(t *testing.T) {
	app, id := runningBooking(t)
	b := newBrowser(t, app)
	b.expectFailures("status of 409")
	b.open("#/booking?id=" + id)
	b.press("main", "Cancel")
	b.see("dialog .preview", "No server has joined")

	member := join(app, id) // While the dialog is open.
	b.press("dialog", "Give up the room")
	b.see("dialog .notice.bad", "1 running server")
	wantDeleted(app)

	b.press("dialog", "Preview")
	b.see("dialog .notice.warn", "It has 1 server now", "deleted")
	b.looksRight("booking-cancel")
	b.confirm("2 × c4_m16")
	b.see("main", "cancelled")
	wantDeleted(app, member)
}
