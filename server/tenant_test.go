package server_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// lacks fails if an answer is no success, or has any of the words.
func (o operator) lacks(path string, words ...string) {
	o.T.Helper()
	answer := o.call("GET", path, nil)
	expect(o.T, path, answer.Code, 200)
	for _, word := range words {
		if strings.Contains(answer.Body.String(), word) {
			o.T.Errorf("%s has %q: %s", path, word, answer.Body)
		}
	}
}

func TestTenantExplainsItsOwnBootsWithoutHosts(t *testing.T) {
	o := newOperator(t, 256, 256)
	o.create(asking("alpha", 64))
	o.create(asking("beta", 64))
	covered := o.Boot("alpha", "c16_m64")
	o.Fill("gamma", "c16_m64")
	refused, _ := o.TryBoot("alpha", "c4_m16")
	o.Run(5 * time.Second)
	alpha, beta := o.as("alpha", "member"), o.as("beta", "member")

	request := fetch[openapi.Explanation](o, "/explain/"+refused).Decisions[0].RequestID
	for _, id := range []string{refused, strings.ToUpper(refused), refused[:8], strings.ToUpper(refused[:13]), request} {
		expectWords(t, fetch[openapi.Explanation](o, "/explain/"+id).Summary, "Refused: the commitment has too little left")
		expectWords(t, fetch[openapi.Explanation](alpha, "/explain/"+id).Summary, "your commitment has too little left", "64 GiB of 64 GiB used")
		alpha.lacks("/explain/"+id, "hv-", "beta", "gamma")
	}
	expectWords(t, fetch[openapi.Explanation](alpha, "/explain/"+covered).Summary, "room that was kept")
	alpha.lacks("/explain/"+covered, "hv-")

	// Another project's server looks like one that never was.
	const nobody = "00000000-0000-4000-8000-000000000000"
	for id, unknown := range map[string]string{refused: nobody, covered: nobody, refused[:8]: nobody[:8], request: "req-" + nobody} {
		got := strings.ReplaceAll(beta.call("GET", "/explain/"+id, nil).Body.String(), id, unknown)
		expect(t, "beta's answer about "+id, got, beta.call("GET", "/explain/"+unknown, nil).Body.String())
	}

	boots := fetch[openapi.FailedBootList](alpha, "/failed-boots").Items
	expectList(t, "failed boots", pluck(boots, func(b openapi.FailedBootSummary) string { return b.Instance }), refused)
	expect(t, "beta's failed boots", len(fetch[openapi.FailedBootList](beta, "/failed-boots").Items), 0)
	o.refuses(beta.call("GET", "/failed-boots?project=alpha", nil), 403, "project", "only its own")
}

func TestTenantLearnsWhyNovaFailedABootWithoutCalling(t *testing.T) {
	o := newOperator(t, 64)
	o.create(asking("alpha", 64))
	o.Run(2 * time.Second)
	o.Must(o.Cloud.SetForcedDown("hv-1", true))
	o.Run(10 * time.Second)
	failed, _ := o.TryBoot("alpha", "c4_m16")
	stranger, _ := o.TryBoot("beta", "c4_m16")
	o.Run(15 * time.Second)
	alpha := o.as("alpha", "member")

	expectWords(t, fetch[openapi.Explanation](alpha, "/explain/"+failed[:8]).Summary, "though your commitment allowed it", "operators")
	alpha.lacks("/explain/"+failed, "hv-")
	expectWords(t, fetch[openapi.FailedBootList](alpha, "/failed-boots").Items[0].Summary, "though your commitment allowed it")
	expectWords(t, fetch[openapi.Explanation](o.as("beta", "member"), "/explain/"+stranger).Summary, "had no commitment")
	o.as("beta", "member").lacks("/explain/"+failed, "alpha", "c4_m16")
}

func TestTenantAsksWhatFitsAndWhatItCanBoot(t *testing.T) {
	o := operate(apptest.New(t, apptest.Config{World: enginetest.Config{Hosts: []int64{256}}, Prepare: func(w *enginetest.World) {
		w.Must(w.Cloud.AddFlavor(simcloud.Flavor{Name: "secret-of-beta", MemoryMB: 4096, VCPUs: 2, Private: true}))
	}}))
	o.create(asking("alpha", 64))
	o.Boot("alpha", "c4_m16")
	o.Run(5 * time.Second)
	alpha := o.as("alpha", "member")

	fit := fetch[openapi.FitList](alpha, "/fit?flavor=c16_m64").Items[0]
	expect(t, "the project", fit.Project, "alpha")
	expect(t, "what fits", *fit.Count, 3)
	o.refuses(alpha.call("GET", "/fit?flavor=c16_m64&project=beta", nil), 403, "project", "only its own")
	expectWords(t, o.call("GET", "/flavor-groups", nil).Body.String(), "secret-of-beta")
	alpha.lacks("/flavor-groups", "secret")
	if problem := o.refuses(alpha.call("GET", "/fit?group=none", nil), 400, "group", enginetest.Group); strings.Contains(problem.Detail, "secret") {
		t.Errorf("the error names another project's flavor: %s", problem.Detail)
	}
	o.refuses(alpha.call("GET", "/fit?flavor=secret-of-beta", nil), 400, "flavor", "has no flavor")

	counts := map[string]int64{}
	for _, b := range fetch[openapi.BootableList](alpha, "/bootable").Items {
		counts[b.Flavor] = b.Count
	}
	expectList(t, "bootable", []int64{counts["c4_m16"], counts["c8_m32"], counts["c16_m64"]}, 3, 1, 0)
	o.Fill("gamma", "c4_m16")
	expect(t, "booted on a full cloud", len(o.Fill("alpha", "c4_m16")), 3)
}

func TestLogoutEndsTheSessionOnEveryReplica(t *testing.T) {
	o := newOperator(t, 128)
	o.Cloud.AddUser(simcloud.User{Name: "ops", Password: "pw", Project: "alpha", Roles: []string{"admin"}})
	second := o.Another()
	send := func(app *apptest.App, method string, cookies []*http.Cookie) int {
		r := app.Request("", method, "/api/v1/session", nil)
		for _, cookie := range cookies {
			if cookie.MaxAge > 0 {
				r.AddCookie(cookie)
			}
		}
		return app.Send(r).Code
	}
	cookiesOf := func(answer *httptest.ResponseRecorder) []*http.Cookie {
		return (&http.Response{Header: answer.Header()}).Cookies()
	}
	// The user's own token works again in a new login.
	for _, login := range []openapi.Login{{User: "ops", Password: "pw", Project: "alpha"}, {Token: o.token}, {Token: o.token}} {
		cookies := cookiesOf(o.Do("", "POST", "/api/v1/session", login))
		expect(t, "the other replica, before", send(second, "GET", cookies), 200)
		expect(t, "the logout", send(o.App, "DELETE", cookies), 204)
		expect(t, "this replica, after", send(o.App, "GET", cookies), 401)
		expect(t, "the other replica, after", send(second, "GET", cookies), 401)
		_, valid := o.Cloud.ValidateToken(cookies[0].Value)
		expect(t, "the token is still valid in Keystone", valid, login.Token != "")
	}
	expect(t, "the user's token in a header", o.call("GET", "/session", nil).Code, 200)

	cookies := cookiesOf(o.Do("", "POST", "/api/v1/session", openapi.Login{User: "ops", Password: "pw", Project: "alpha"}))
	o.Cloud.SetFault(simcloud.Keystone, simcloud.FaultDown)
	expect(t, "a logout that cannot revoke", send(o.App, "DELETE", cookies), 503)
}

func TestProjectsAreFoundAndNamedWithTheirDomains(t *testing.T) {
	o := newOperator(t, 128)
	first := o.Cloud.AddProject(simcloud.Project{Name: "web"})
	second := o.Cloud.AddProject(simcloud.Project{Name: "web", DomainID: o.Cloud.AddDomain(simcloud.Domain{Name: "Research"}).ID})
	both := []openapi.Project{{ID: first.ID, Name: "web", DomainName: "Default"}, {ID: second.ID, Name: "web", DomainName: "Research"}}
	ids := "/projects?ids=" + second.ID + ",nobody," + first.ID
	expectList(t, "found", fetch[openapi.ProjectList](o, "/projects?search=WE").Items, both...)
	expectList(t, "named", fetch[openapi.ProjectList](o, ids).Items, both...)
	for _, path := range []string{"/projects?search=e", ids} {
		expectList(t, "a tenant's "+path, fetch[openapi.ProjectList](o.as(second.ID, "member"), path).Items, both[1])
	}
	o.refuses(o.call("GET", "/projects", nil), 400, "search", "either")
}

func TestCommitmentsShowTheirUseAndEndInAnyOrder(t *testing.T) {
	o := newOperator(t, 256)
	create := func(id string, gib int64, start, end time.Duration) {
		item := asking("alpha", gib)
		item.ID, item.Start, item.End = id, o.Clock.Now().Add(start), o.Clock.Now().Add(end)
		o.create(item)
		o.Run(time.Second)
	}
	create("old", 16, 0, 3*time.Hour)
	create("new", 64, 0, 2*time.Hour)
	create("planned", 1024, time.Hour, 4*time.Hour)
	create("gone", 32, 0, 9*time.Hour)
	o.Boot("alpha", "c16_m64")
	deleted := o.Clock.Now()
	expect(t, "the delete", o.call("DELETE", "/commitments/gone", nil).Code, 204)
	o.Run(5 * time.Second)

	show := func(id string) openapi.Commitment { return fetch[openapi.Commitment](o, "/commitments/"+id) }
	expectList(t, "use", []int64{show("old").Used, show("new").Used}, 16<<10, 48<<10)
	expect(t, "what would not fit", show("planned").PlannedShort, (1024-176)<<10)
	expect(t, "the same in the pool", fetch[openapi.PoolList](o, "/pools").Items[0].PlannedShort.RAM, (1024-176)<<10)
	expect(t, "the end", show("gone").Ended.Unix(), deleted.Unix())
	expect(t, "who ended it", show("gone").EndedBy, "someone")
	o.as("alpha", "member").lacks("/commitments?ended=true", "someone")

	for query, want := range map[string]string{
		"sort=end": "gone new old planned", "sort=amount&descending=true": "planned new gone old", "sort=used&descending=true": "new old planned gone",
	} {
		var ids []string
		for cursor := ""; ; {
			page := fetch[openapi.CommitmentList](o, "/commitments?ended=true&limit=1&"+query+cursor)
			if ids, cursor = append(ids, page.Items[0].ID), "&cursor="+page.NextCursor; page.NextCursor == "" {
				break
			}
		}
		expect(t, query, strings.Join(ids, " "), want)
	}
}

func TestDecisionsAreCounted(t *testing.T) {
	o := newOperator(t, 128)
	expect(t, "before any call", fetch[openapi.DecisionCounts](o, "/decision-counts"), openapi.DecisionCounts{})
	o.create(asking("alpha", 64))
	began := o.Clock.Now()
	o.Fill("gamma", "c8_m32")
	o.Run(time.Minute)
	since := o.Clock.Now().UTC().Format(time.RFC3339)
	o.Boot("alpha", "c4_m16")
	for query, want := range map[string][2]int{"": {1, 3}, "project=gamma": {1, 2}, "since=" + since: {0, 1}} {
		counts := fetch[openapi.DecisionCounts](o, "/decision-counts?"+query)
		expect(t, query, [2]int{counts.Refused, counts.Answered}, want)
		expect(t, "the oldest", counts.OldestAnswered.Unix(), began.Unix())
	}
}

func TestTenantLearnsWhatCameOfItsBookingHint(t *testing.T) {
	a := newBookingApp(t, reservations.Shelve, []int64{128})
	booking := a.book(asked("alpha", "c4_m16", 1, 1, 2)).ID
	alpha := operate(a.App).as("alpha", "member")
	early := a.join("alpha", "c4_m16", booking)
	expectWords(t, fetch[openapi.Explanation](alpha, "/explain/"+early).Summary, "ignored: the booking is not running")

	a.until(hour(1))
	alpha = alpha.as("alpha", "member") // Its token has expired.
	member := a.join("alpha", "c4_m16", booking)
	expectWords(t, fetch[openapi.Explanation](alpha, "/explain/"+member).Summary, "member of booking "+booking)
	alpha.lacks("/explain/"+member, "hv-")
}

func TestBookingsTellATenantNothingOfHiddenFlavorsOrOfWhyEndingsWait(t *testing.T) {
	a, booking, _ := withMember(t, reservations.Shelve, func(_ *enginetest.Config, p *reservations.BookingPolicy) { p.SelfService = true })
	a.Must(a.Cloud.AddFlavor(simcloud.Flavor{Name: "secret-of-beta", MemoryMB: 4096, VCPUs: 2, Private: true}))
	a.Must(a.Engine().Commit(a.Ctx, false, func(tx *reservations.Tx) error {
		tx.PauseEndings("a server joined the booking of beta")
		return nil
	}))
	a.Run(time.Minute)
	a.until(hour(1))
	o := operate(a.App)
	alpha := o.as("alpha", "member")

	for _, path := range []string{"/booking-options", "/bookings/" + booking} {
		expectWords(t, o.call("GET", path, nil).Body.String(), "booking of beta")
		expectWords(t, alpha.call("GET", path, nil).Body.String(), "operators can see why")
		alpha.lacks(path, "beta")
	}
	for _, flavor := range []string{"secret-of-beta", "none"} {
		for _, path := range []string{"/availability?duration=1h&flavor=", "/booking-calendar?flavor="} {
			o.refuses(alpha.call("GET", path+flavor, nil), 400, "flavor", "your project has no flavor")
		}
		o.refuses(alpha.call("POST", "/bookings", asked("alpha", flavor, 1, 2, 3)), 400, "flavor", "your project has no flavor")
	}
}
