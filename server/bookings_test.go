package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

const (
	bookingsPath = "/api/v1/bookings"
	week         = 7 * 24 * time.Hour
)

// bookingApp is an app whose bookings are on. Its times are hours after the world's epoch.
type bookingApp struct {
	*apptest.App
	t *testing.T
}

func newBookingApp(t *testing.T, onEnd reservations.OnEnd, hosts []int64, adjust ...func(*enginetest.Config, *reservations.BookingPolicy)) *bookingApp {
	t.Helper()
	config, policy := enginetest.Config{Hosts: hosts}, reservations.DefaultPolicy().Bookings
	policy.OnEnd = onEnd
	for _, f := range adjust {
		f(&config, &policy)
	}
	config.Policy = func(p *reservations.Policy) { p.Bookings = policy }
	return &bookingApp{apptest.New(t, apptest.Config{World: config}), t}
}

func hour(n float64) time.Time { return enginetest.Epoch.Add(time.Duration(n * float64(time.Hour))) }

func asked(project, flavor string, count int64, from, to float64) openapi.NewBooking {
	return openapi.NewBooking{Project: project, Zone: enginetest.Zone, Flavor: flavor, Count: count, Start: hour(from), End: hour(to)}
}

func weekly(b openapi.NewBooking, times int) openapi.NewBooking {
	b.Repeat = &openapi.Repeat{EveryDays: 7, Times: times}
	return b
}

func (a *bookingApp) book(b openapi.NewBooking) openapi.Booking {
	a.t.Helper()
	return apptest.Decode[openapi.Booking](a.t, a.Do(a.AdminToken(), http.MethodPost, bookingsPath, b), http.StatusCreated)
}

func (a *bookingApp) show(id string) openapi.Booking {
	a.t.Helper()
	return apptest.Decode[openapi.Booking](a.t, a.Do(a.AdminToken(), http.MethodGet, bookingsPath+"/"+id, nil), http.StatusOK)
}

// call makes an admin's call that must have a status, and returns the problem, if there is one.
func (a *bookingApp) call(method, path string, body any, status int) (problem openapi.Problem) {
	a.t.Helper()
	answer := a.Do(a.AdminToken(), method, path, body)
	if answer.Code != status || status >= http.StatusBadRequest {
		return apptest.Decode[openapi.Problem](a.t, answer, status)
	}
	return problem
}

// join boots a server with the hint, and returns "" if no host was found.
func (a *bookingApp) join(project, flavor, booking string) string {
	a.t.Helper()
	op, err := a.Cloud.Create(a.Ctx, simcloud.CreateSpec{Project: project, Flavor: flavor, Booking: booking})
	if errors.Is(err, simcloud.ErrNoValidHost) {
		return ""
	}
	a.Must(err)
	a.Run(2 * time.Second)
	return op.ServerID()
}

// until jumps to a time, and lets the loops come to rest.
func (a *bookingApp) until(at time.Time) {
	a.Skip(at.Sub(a.Clock.Now()))
	a.Run(15 * time.Second)
}

func (a *bookingApp) wantWrites(action string, servers ...string) {
	a.t.Helper()
	var got, want []string
	for _, w := range a.Cloud.Writes() {
		got = append(got, w.Action+" "+w.Server)
	}
	for _, id := range servers {
		want = append(want, action+" "+id)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		a.t.Fatalf("writes to Nova = %v, want %v\n%s", got, want, a.Logs())
	}
}

func (a *bookingApp) keptGiB() (gib int64) {
	a.View(func(l *reservations.Ledger) {
		for _, id := range l.BookedHosts() {
			room, _ := l.BookedOn(id)
			gib += room[reservations.MemoryMB] / enginetest.GiB
		}
	})
	return gib
}

func (a *bookingApp) wantCleanAudit() {
	a.t.Helper()
	report := apptest.Decode[openapi.LedgerAudit](a.t, a.Do(a.AdminToken(), http.MethodGet, "/api/v1/ledger-audit", nil), http.StatusOK)
	if len(report.Differences) > 0 {
		a.t.Errorf("the audit found %+v", report.Differences)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestBookingsFollowEachOtherInTheSameRoom(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128, 128})
	course := a.book(weekly(asked("alpha", "c8_m32", 4, 1, 4), 12))
	lab := a.book(asked("beta", "c16_m64", 2, 4.5, 6))
	if kept := a.keptGiB(); kept != 128 {
		t.Fatalf("thirteen occurrences keep %d GiB, want the 128 of one", kept)
	}
	bystander := a.Boot("alpha", "c8_m32")
	if strangers := a.Fill("gamma", "c4_m16"); len(strangers) != 6 {
		t.Fatalf("a stranger booted %d servers, want 6", len(strangers))
	}

	problem := a.call(http.MethodPost, bookingsPath, asked("gamma", "c8_m32", 1, 2*168+3, 2*168+5), http.StatusConflict)
	if c := problem.Clash; c == nil || c.Occurrence != 1 || c.Fits != 0 || !c.NextStart.Equal(hour(2*168+4.5)) {
		t.Errorf("clash = %+v: %s", c, problem.Detail)
	}
	if a.join("alpha", "c8_m32", course.ID) != "" {
		t.Fatal("a server got the booked room before the start")
	}

	a.until(hour(1))
	var members []string
	for range 4 {
		members = append(members, a.join("alpha", "c8_m32", course.ID))
	}
	if slices.Contains(members, "") || a.join("alpha", "c8_m32", course.ID) != "" {
		t.Fatalf("members = %q, want four and no fifth\n%s", members, a.Logs())
	}
	a.wantCleanAudit()
	a.until(hour(3.99))
	a.wantWrites("")
	a.until(hour(4))
	a.wantWrites("shelve", members...)
	if _, ok := a.TryBoot("gamma", "c4_m16"); ok {
		t.Fatal("a stranger got in between the two bookings")
	}

	a.until(hour(4.5))
	members = append(members, a.join("beta", "c16_m64", lab.ID), a.join("beta", "c16_m64", lab.ID))
	a.until(hour(6))
	a.wantWrites("shelve", members...)

	a.until(hour(168 + 1))
	_, err := a.Cloud.Unshelve(a.Ctx, members[0])
	a.Must(err)
	if got := a.show(course.ID); len(got.Members) != 1 || !got.Running || got.State != openapi.BookingStateAccepted {
		t.Fatalf("after an unshelve: %+v", got)
	}
	a.until(hour(168 + 4))
	a.wantWrites("shelve", append(members, members[0])...)
	if slices.ContainsFunc(a.Cloud.Writes(), func(w simcloud.Write) bool { return w.Server == bystander }) {
		t.Error("a server that never named the booking was touched")
	}
	a.wantCleanAudit()
}

func TestIgnoredHintsMakeNoMember(t *testing.T) {
	a := newBookingApp(t, reservations.Delete, []int64{256, 256})
	b := a.book(asked("alpha", "c4_m16", 1, 1, 2))
	ignored := map[string]string{a.join("alpha", "c4_m16", b.ID): "not running"}
	a.until(hour(1))
	for early := range ignored { // Nova repeats the hint.
		_, err := a.Cloud.LiveMigrate(a.Ctx, early, simcloud.Target{})
		a.Must(err)
		ignored[early] = "only when it is created or unshelved"
	}
	ignored[a.join("beta", "c4_m16", b.ID)] = "no such booking"
	ignored[a.join("alpha", "c4_m16", "nonsense")] = "no such booking"
	ignored[a.join("alpha", "c8_m32", b.ID)] = "is for flavor c4_m16"
	member := a.join("alpha", "c4_m16", b.ID)
	ignored[a.join("alpha", "c4_m16", b.ID)] = "used up"
	for id, why := range ignored {
		wantText(t, apptest.Decode[openapi.Explanation](t, a.Do(a.AdminToken(), http.MethodGet, "/api/v1/explain/"+id, nil), http.StatusOK).Summary, why)
	}

	if _, err := a.Cloud.Resize(a.Ctx, member, "c8_m32"); !errors.Is(err, simcloud.ErrNoValidHost) {
		t.Errorf("resizing a member: %v, want no host", err)
	}
	_, err := a.Cloud.LiveMigrate(a.Ctx, member, simcloud.Target{})
	a.Must(err)
	a.until(hour(2))
	a.wantWrites("forceDelete", member)
	if kept := a.keptGiB(); kept != 0 {
		t.Errorf("%d GiB are still kept", kept)
	}
}

func TestMembersLeaveTheProjectsCommitmentAlone(t *testing.T) {
	a := newBookingApp(t, reservations.Delete, []int64{128})
	a.Commit("alpha", 64)
	b := a.book(asked("alpha", "c16_m64", 1, 0, 2))
	first := a.join("alpha", "c16_m64", b.ID)
	a.WantSlots("alpha", map[string]int64{"hv-1": 64})
	a.Boot("alpha", "c16_m64")
	a.Must(a.Cloud.Delete(a.Ctx, first))
	second := a.join("alpha", "c16_m64", b.ID) // At once, before any loop has seen the deletion.
	a.until(hour(2))
	a.wantWrites("forceDelete", second)
}

func TestChangingABookingUnderItsMembersNeedsConsent(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128, 128})
	b := a.book(weekly(asked("alpha", "c16_m64", 2, 0, 2), 3))
	next := a.book(asked("beta", "c32_m128", 1, 2.5, 4))
	path := bookingsPath + "/" + b.ID
	first, second := a.join("alpha", "c16_m64", b.ID), a.join("alpha", "c16_m64", b.ID)

	// The members cannot move, so the booking that follows them does.
	a.call(http.MethodPatch, path, openapi.BookingUpdate{End: hour(3)}, http.StatusOK)
	if got, other := a.show(b.ID), a.show(next.ID); got.Hosts[0] == other.Hosts[0] || !got.Occurrences[2].End.Equal(hour(2*168+3)) || other.State != openapi.BookingStateAccepted {
		t.Fatalf("after an extension: %+v and %+v", got, other)
	}
	a.call(http.MethodPatch, path, openapi.BookingUpdate{Count: 3}, http.StatusConflict)
	for _, u := range []openapi.BookingUpdate{{Count: 1}, {End: hour(2)}} {
		if p := a.call(http.MethodPatch, path, u, http.StatusConflict); p.Field != "end_servers" {
			t.Errorf("%+v: %+v", u, p)
		}
	}
	a.call(http.MethodDelete, path, nil, http.StatusConflict)
	a.call(http.MethodPatch, path+"?dry_run=true", openapi.BookingUpdate{Count: 1, EndServers: true}, http.StatusOK)
	a.until(hour(2.1))
	a.wantWrites("")

	a.call(http.MethodPatch, path, openapi.BookingUpdate{Count: 1, EndServers: true}, http.StatusOK)
	a.Run(15 * time.Second)
	a.wantWrites("shelve", second)
	if kept := a.keptGiB(); kept != 128 {
		t.Errorf("%d GiB are kept, want only beta's 128", kept)
	}
	a.call(http.MethodDelete, path+"?end_servers=true", nil, http.StatusNoContent)
	a.Run(15 * time.Second)
	a.wantWrites("shelve", first, second)
	if got := a.show(b.ID); got.State != openapi.BookingStateEnded || len(got.Occurrences) != 1 || a.keptGiB() != 128 {
		t.Errorf("after cancelling: %+v", got)
	}
}

func TestBookingMovesOffAFailedHostOrShowsItsRisk(t *testing.T) {
	a := newBookingApp(t, reservations.LeaveThem, []int64{128, 128})
	b := a.book(asked("alpha", "c32_m128", 1, 1, 2))
	later := a.book(asked("beta", "c32_m128", 1, 24, 25))
	a.Must(a.Cloud.SetDisabled(b.Hosts[0].Host, true))
	a.Run(10 * time.Second)
	moved := a.show(b.ID)
	if moved.Hosts[0] == b.Hosts[0] || moved.State != openapi.BookingStateAccepted {
		t.Fatalf("after its host was disabled: %+v", moved)
	}

	a.until(hour(1))
	member := a.join("alpha", "c32_m128", b.ID)
	a.until(hour(2.5))
	a.wantWrites("")
	if got := a.show(later.ID); got.State != openapi.BookingStateDegraded || !strings.Contains(got.Reason, "member of an earlier booking") {
		t.Errorf("with a member that stays: %+v", got)
	}
	wantText(t, a.call(http.MethodPost, bookingsPath, asked("alpha", "c4_m16", 1, 50, 51), http.StatusConflict).Detail, member)
	a.Must(a.Cloud.Delete(a.Ctx, member))
	a.Run(5 * time.Second)
	if _, ok := a.TryBoot("gamma", "c4_m16"); ok || a.show(later.ID).State != openapi.BookingStateAccepted {
		t.Errorf("the room that the member left did not go to the next booking: %+v", a.show(later.ID))
	}
}

func TestDismissedMemberThatStaysTakesNobodysPiece(t *testing.T) {
	a := newBookingApp(t, reservations.LeaveThem, []int64{16, 16})
	booking := a.book(asked("alpha", "c4_m16", 2, 0, 1)).ID
	first, dismissed := a.join("alpha", "c4_m16", booking), a.join("alpha", "c4_m16", booking)
	path := bookingsPath + "/" + booking
	a.call(http.MethodPatch, path, openapi.BookingUpdate{Count: 1, EndServers: true}, http.StatusOK)
	a.call(http.MethodPatch, path, openapi.BookingUpdate{Count: 2}, http.StatusConflict) // That would be three servers.

	a.Must(a.Cloud.Delete(a.Ctx, first))
	a.Run(10 * time.Second)
	if stranger, replacement := a.join("beta", "c4_m16", ""), a.join("alpha", "c4_m16", booking); stranger != "" || replacement == "" {
		t.Errorf("the first member's room went to %q and %q, want it to go to its replacement", stranger, replacement)
	}
	a.Must(a.Cloud.Delete(a.Ctx, dismissed))
	a.Run(10 * time.Second)
	if a.join("beta", "c4_m16", "") == "" {
		t.Error("the dismissed member's room was not given back")
	}
}

func TestBookingShowsThatItsFlavorHasChanged(t *testing.T) {
	for reason, specs := range map[string]map[string]string{"more devices": {"resources:VGPU": "1"}, "a vTPM": {"hw:tpm_version": "2.0"}} {
		t.Run(reason, func(t *testing.T) {
			a := newBookingApp(t, reservations.Shelve, []int64{128})
			a.Must(a.Cloud.AddCards("hv-1", 1, "VGPU", 1))
			a.Run(10 * time.Second)
			booking := a.book(asked("alpha", "plain_c2_m4", 2, 1, 2)).ID
			a.Must(a.Cloud.SetExtraSpecs("plain_c2_m4", specs))
			a.Run(time.Minute)
			if shown := a.show(booking); shown.State != openapi.BookingStateDegraded || !strings.Contains(shown.Reason, reason) {
				t.Errorf("the booking is %s: %s", shown.State, shown.Reason)
			}
		})
	}
}

func TestBookingOutsideItsProjectsAggregatesHasACaveat(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{32, 32})
	a.Must(a.Cloud.SetAggregate("private", map[string]string{"filter_tenant_id": "alpha"}, "hv-2"))
	a.Run(10 * time.Second)
	if inside := a.book(asked("alpha", "c8_m32", 1, 1, 2)); len(inside.Caveats) > 0 {
		t.Errorf("caveats = %q", inside.Caveats)
	}
	wantText(t, strings.Join(a.book(asked("alpha", "c8_m32", 1, 1, 2)).Caveats, " "), "outside the aggregates")
}

func TestMembersAreEvacuatedInAZoneWithFailover(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128, 128, 128})
	a.Must(a.Engine().Commit(a.Ctx, false, func(tx *reservations.Tx) error { return tx.SetFailover(enginetest.Zone, reservations.ProtectCommitted) }))
	booking := a.book(asked("alpha", "c8_m32", 3, 0, 1)).ID
	members := []string{a.join("alpha", "c8_m32", booking), a.join("alpha", "c8_m32", booking)}
	a.Run(5 * time.Second)
	a.Fill("beta", "c4_m16")
	home, _ := a.Cloud.Server(members[0])
	a.Must(a.Cloud.SetDown(home.Host, true))
	for _, id := range members { // The first is asked for before any loop has seen the failure.
		if s, _ := a.Cloud.Server(id); s.Host != home.Host {
			t.Fatalf("the members are on %s and %s, so the test proves little", home.Host, s.Host)
		}
		_, err := a.Cloud.Evacuate(a.Ctx, id, simcloud.Target{})
		a.Must(err)
		a.Run(10 * time.Second)
		a.Fill("beta", "c4_m16")
	}
	members = append(members, a.join("alpha", "c8_m32", booking))
	if shown := a.show(booking); shown.State != openapi.BookingStateAccepted || len(shown.Members) != 3 {
		t.Fatalf("the booking is %s (%s), with the members %+v", shown.State, shown.Reason, shown.Members)
	}
	a.until(hour(1))
	a.wantWrites("shelve", members...)
}

func TestBadBookingsNameTheField(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128})
	a.Must(a.Cloud.AddFlavor(simcloud.Flavor{Name: "scratch", MemoryMB: 1024, VCPUs: 1, EphemeralGB: 10}))
	a.Run(31 * time.Second)
	for _, c := range []struct {
		field  string
		status int
		edit   func(*openapi.NewBooking)
	}{
		{"end", 400, func(b *openapi.NewBooking) { b.End = b.Start }},
		{"end", 400, func(b *openapi.NewBooking) { b.End = hour(1e5) }},
		{"start", 400, func(b *openapi.NewBooking) { b.Start = hour(-1) }},
		{"count", 400, func(b *openapi.NewBooking) { b.Count = -1 }},
		{"count", 400, func(b *openapi.NewBooking) { b.Count = 101; *b = weekly(*b, 100) }},
		{"repeat.times", 400, func(b *openapi.NewBooking) { *b = weekly(*b, 105) }},
		{"repeat.every_days", 400, func(b *openapi.NewBooking) { b.End = b.Start.Add(week - time.Minute); *b = weekly(*b, 2) }},
		{"time_zone", 400, func(b *openapi.NewBooking) { b.TimeZone = "Mars/Olympus" }},
		{"zone", 400, func(b *openapi.NewBooking) { b.Zone = "nowhere" }},
		{"flavor", 400, func(b *openapi.NewBooking) { b.Flavor = "none" }},
		{"project", 400, func(b *openapi.NewBooking) { b.Project = "" }},
		{"flavor", 409, func(b *openapi.NewBooking) { b.Flavor = "scratch" }},
	} {
		b := asked("alpha", "c4_m16", 1, 1, 2)
		c.edit(&b)
		if p := a.call(http.MethodPost, bookingsPath, b, c.status); p.Field != c.field {
			t.Errorf("%+v: blamed %q, want %q: %s", b, p.Field, c.field, p.Detail)
		}
	}
	off := newBookingApp(t, "", []int64{128})
	wantText(t, off.call(http.MethodPost, bookingsPath, asked("alpha", "c4_m16", 1, 1, 2), http.StatusConflict).Detail, "bookings.on_end")
}

func TestRepeatKeepsItsWallClockTime(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128})
	start := time.Date(2027, time.March, 23, 8, 0, 0, 0, time.UTC) // 09:00 in Berlin, five days before summer time.
	b := a.book(weekly(openapi.NewBooking{Project: "alpha", Flavor: "c4_m16", Count: 1, Start: start, End: start.Add(time.Hour), TimeZone: "Europe/Berlin"}, 2))
	if o := b.Occurrences[1]; !o.Start.Equal(start.Add(week-time.Hour)) || !o.End.Equal(start.Add(week)) {
		t.Errorf("the second occurrence is %+v, want 07:00 to 08:00 UTC", o)
	}
}

func TestSelfServiceNamesItsLimits(t *testing.T) {
	closed := newBookingApp(t, reservations.Shelve, []int64{128})
	apptest.Decode[openapi.Problem](t, closed.Do(closed.Token("alpha", "member"), http.MethodPost, bookingsPath, asked("", "c4_m16", 1, 1, 2)), http.StatusForbidden)

	a := newBookingApp(t, reservations.Shelve, []int64{512, 512}, func(_ *enginetest.Config, p *reservations.BookingPolicy) {
		p.SelfService, p.Flavors, p.MaxPeakMB, p.MaxGiBHours = true, []string{"c*"}, 64*enginetest.GiB, 1000
	})
	alpha, beta := a.Token("alpha", "member"), a.Token("beta", "member")
	own := apptest.Decode[openapi.Booking](t, a.Do(alpha, http.MethodPost, bookingsPath, asked("", "c16_m64", 1, 1, 2)), http.StatusCreated)
	if own.Project != "alpha" || own.Hosts != nil {
		t.Errorf("a tenant's booking: %+v", own)
	}
	for limit, b := range map[string]openapi.NewBooking{
		"min_length": asked("", "c4_m16", 1, 5, 5.1), "max_length": asked("", "c4_m16", 1, 5, 200), "max_ahead": asked("", "c4_m16", 1, 3000, 3001),
		"flavors": asked("", "plain_c2_m4", 1, 5, 6), "max_peak": asked("", "c4_m16", 1, 1, 2), "max_gib_hours": asked("", "c4_m16", 1, 5, 100),
	} {
		wantText(t, apptest.Decode[openapi.Problem](t, a.Do(alpha, http.MethodPost, bookingsPath, b), http.StatusConflict).Detail, "bookings."+limit)
	}
	wantText(t, apptest.Decode[openapi.Problem](t, a.Do(beta, http.MethodPost, bookingsPath, asked("", "c16_m64", 1, 1, 2)), http.StatusConflict).Detail, "bookings.max_share")
	apptest.Decode[openapi.Booking](t, a.Do(beta, http.MethodPost, bookingsPath, asked("", "c16_m64", 1, 3, 4)), http.StatusCreated)

	for _, c := range []struct {
		token, method, path string
		body                any
		status              int
	}{
		{beta, http.MethodPost, bookingsPath, asked("alpha", "c4_m16", 1, 9, 10), http.StatusForbidden},
		{beta, http.MethodGet, bookingsPath + "/" + own.ID, nil, http.StatusNotFound},
		{beta, http.MethodDelete, bookingsPath + "/" + own.ID, nil, http.StatusNotFound},
		{a.Token("alpha", "reader"), http.MethodDelete, bookingsPath + "/" + own.ID, nil, http.StatusForbidden},
		{a.Token("", "reader"), http.MethodDelete, bookingsPath + "/" + own.ID, nil, http.StatusForbidden},
		{alpha, http.MethodPost, bookingsPath + "/" + own.ID + "/end-servers", nil, http.StatusForbidden},
		{alpha, http.MethodPatch, bookingsPath + "/" + own.ID, openapi.BookingUpdate{Count: 2}, http.StatusConflict},
	} {
		apptest.Decode[openapi.Problem](t, a.Do(c.token, c.method, c.path, c.body), c.status)
	}
	if list := apptest.Decode[openapi.BookingList](t, a.Do(alpha, http.MethodGet, bookingsPath, nil), http.StatusOK); list.Total != 1 {
		t.Errorf("alpha sees %d bookings, want its own", list.Total)
	}
}

func TestAvailabilityAndCalendar(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128})
	a.book(asked("alpha", "c16_m64", 2, 1, 3))
	a.book(asked("alpha", "c16_m64", 1, 8, 9))
	beta := a.Token("beta", "reader")
	found := apptest.Decode[openapi.Availability](t, a.Do(beta, http.MethodGet, "/api/v1/availability?flavor=c8_m32&count=3&duration=2h", nil), http.StatusOK).Items
	if len(found) != 2 || !found[0].Start.Equal(hour(3.5)) || !found[0].LatestStart.Equal(hour(5.5)) || !found[1].Start.Equal(hour(9.5)) || !found[1].LatestStart.IsZero() {
		t.Errorf("windows = %+v", found)
	}
	for token, want := range map[string]string{beta: "[0/0 0/0 0/0 0/0 0/2]", a.AdminToken(): "[0/0 2/0 2/0 0/0 0/2]"} {
		var got []string
		path := "/api/v1/booking-calendar?flavor=c16_m64&until=" + hour(5).Format(time.RFC3339)
		for _, p := range apptest.Decode[openapi.BookingCalendar](t, a.Do(token, http.MethodGet, path, nil), http.StatusOK).Items {
			got = append(got, fmt.Sprintf("%d/%d", p.Booked, p.Free))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("booked/free = %v, want %s", got, want)
		}
	}
}

func TestDrainPreviewNamesTheBookingsThatWouldBeAtRisk(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128, 128})
	b := a.book(asked("alpha", "c32_m128", 1, 1, 2))
	preview := func() openapi.DrainPreview {
		request := openapi.DrainRequest{Hosts: []string{b.Hosts[0].Host}}
		return apptest.Decode[openapi.DrainPreview](t, a.Do(a.AdminToken(), http.MethodPost, "/api/v1/drain-preview", request), http.StatusOK)
	}
	if p := preview(); !p.Safe {
		t.Errorf("with an empty host: %+v", p)
	}
	a.Boot("gamma", "c4_m16")
	if p := preview(); p.Safe || p.Bookings == nil || (*p.Bookings)[0].ID != b.ID {
		t.Errorf("without one: %+v", p)
	}
}

func TestLaterCommitmentShowsItsRiskAWeekAhead(t *testing.T) {
	a := newBookingApp(t, "", []int64{128})
	show := func(gib int64, start float64) openapi.Commitment {
		item := openapi.NewCommitment{Project: "alpha", Group: enginetest.Group, Zone: enginetest.Zone, Amount: gib * enginetest.GiB, Start: hour(start)}
		return apptest.Decode[openapi.Commitment](t, a.Do(a.AdminToken(), http.MethodPost, "/api/v1/commitments?dry_run=true", item), http.StatusOK)
	}
	wantText(t, show(512, 200).Reason, "not checked")
	if near, fitting := show(512, 100), show(128, 100); near.State != openapi.CommitmentStateDegraded || fitting.State != openapi.CommitmentStatePlanned {
		t.Errorf("too large: %s, %s; fitting: %s, %s", near.State, near.Reason, fitting.State, fitting.Reason)
	}
}
