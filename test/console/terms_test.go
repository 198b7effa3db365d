package console

import (
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
)

func TestTermsAreEnteredAndTellPoolsApart(t *testing.T) {
	app := newApp(t, apptest.Config{World: enginetest.Config{Hosts: []int64{256, 256, 256}}, Server: noAuth})
	app.Commit("alpha", 64)
	b := newBrowser(t, app)
	begin := func() {
		b.open("#/commitments?project=alpha")
		b.press("main", "New commitment")
		b.press("dialog", "Terms")
	}

	begin()
	b.set("dialog [name=what]", "flavor:c4_m16")
	b.set("dialog [name=unit]", "servers")
	b.check(`$("dialog [name=exact]").click(); true`)
	b.fill("dialog [name=max_per_host]", "1")
	b.fill("dialog [name=projects]", "beta")
	b.fill("dialog [name=amount]", "2"+kb.Enter)
	b.see("dialog .preview", "Exactly 2 × c4_m16")
	b.looksRight("terms-create")
	b.confirm("At most 1 per host", "Shared with beta (Default)")

	begin()
	b.fill("dialog [name=cap_disk_gb]", "0")
	b.fill("dialog [name=amount]", "128"+kb.Enter)
	b.confirm("Cap: ", "0 GiB disk")
	b.await(`$$("tbody tr").length === 3`)
	b.looksRight("terms")

	b.check(`$$("tbody tr").find((e) => e.innerText.includes("Exactly")).querySelector("a").click(); true`)
	b.see("h1", "alpha (Default):")
	b.await(`$$("[aria-label=Commitments] tbody tr").length === 1 && $$("[aria-label=Slots] tbody tr").length === 2`)
	b.press("[aria-label=Commitments]", "Resize")
	b.fill("dialog [name=count]", "3"+kb.Enter)
	b.confirm("Exactly 3")
	b.await(`$$("[aria-label=Slots] tbody tr").length === 3`)
	b.press("header", "Pools")
	b.await(`new Set($$("[aria-label=Pools] tbody a").map((e) => e.href)).size === 2`) // A cap does not make a pool of its own.
}

func TestTermsAndLabelsAreEdited(t *testing.T) {
	app := newApp(t, apptest.Config{Server: noAuth, World: enginetest.Config{Hosts: []int64{256, 256}}})
	const markup = `<img src=x onerror=alert(1)>, a=b`
	for _, item := range []openapi.NewCommitment{
		{ID: "plain", Project: "alpha", Group: enginetest.Group, Amount: 64 << 10, Labels: &openapi.Labels{"note": markup, "ticket": "7"}},
		{ID: "spread", Project: "gamma", Flavor: "c4_m16", Count: 2, Exact: true, MaxPerHost: 1},
	} {
		item.Zone = enginetest.Zone
		apptest.Decode[openapi.Commitment](t, app.Do("", "POST", "/api/v1/commitments", item), http.StatusCreated)
	}
	b := newBrowser(t, app)
	edit := func(project string) {
		b.open("#/commitments?project=" + project)
		b.press("tbody", "Edit")
	}

	edit("alpha")
	b.press("dialog", "Preview")
	b.see("dialog .notice.bad", "Nothing has been edited")
	b.fill("dialog [name=labels]", "note="+markup+kb.Enter+"path = a/b")
	b.fill("dialog [name=projects]", "beta")
	b.fill("dialog [name=cap_cores]", "8"+kb.Enter)
	b.see("dialog .preview", "Cap: ")
	b.looksRight("terms-edit")
	b.confirm("Shared with beta (Default)", "path: a/b", "ticket: 7")
	b.see("tbody tr", "note: "+markup)
	c := fetch[openapi.Commitment](app, "/commitments/plain")
	if !maps.Equal(*c.Labels, openapi.Labels{"note": markup, "path": "a/b"}) || *c.Cap != (openapi.Cap{Cores: 8}) || c.SharedWith.Projects[0] != "beta" {
		t.Errorf("after the edit: labels %v, cap %+v, shared with %+v", *c.Labels, c.Cap, c.SharedWith)
	}

	edit("alpha")
	b.await(`$("dialog [name=projects]")?.value === "beta (Default)" && $("dialog [name=cap_cores]").value === "8"`)
	for _, name := range []string{"projects", "cap_cores", "labels"} {
		b.set("dialog [name="+name+"]", "")
	}
	b.press("dialog", "Preview")
	b.confirm("none")
	if c := fetch[openapi.Commitment](app, "/commitments/plain"); c.Labels != nil || c.Cap != nil || c.SharedWith != nil {
		t.Errorf("after emptying the fields: %+v", c)
	}

	edit("gamma")
	b.fill("dialog [name=max_per_host]", "2"+kb.Enter)
	b.check(`!$("dialog [name=cap_cores]")`)
	b.confirm("At most 2 per host", "At most 1 per host")
	b.see("tbody tr", "At most 2 per host")
}

func TestTenantSeesWhatIsLeftOfASharedPool(t *testing.T) {
	app := newApp(t, apptest.Config{World: enginetest.Config{Hosts: []int64{192}}})
	app.Commit("gamma", 64)
	apptest.Decode[openapi.Commitment](t, app.Do(app.AdminToken(), "POST", "/api/v1/commitments", openapi.NewCommitment{
		Project: "alpha", Group: enginetest.Group, Zone: enginetest.Zone, Amount: 128 << 10, SharedWith: &openapi.SharedWith{Projects: []string{"beta"}},
	}), http.StatusCreated)
	app.Boot("alpha", "c16_m64")
	own := app.Boot("beta", "c4_m16")
	refused, _ := app.TryBoot("beta", "c16_m64")
	app.Run(5 * time.Second)
	b := newBrowser(t, app)
	b.expectFailures("status of 401")

	b.open("")
	b.press(".login", "Use a token")
	b.fill("[name=token]", app.Token("beta", "member")+kb.Enter)
	b.see("[aria-label^='What we have'] tr", "Shared by alpha", "128 GiB\t16 GiB\t48 GiB")
	b.press("[aria-label^='What we have'] tbody", enginetest.Group)
	b.see("[aria-label=Servers]", own)
	b.fill("#search", refused+kb.Enter)
	b.see("section", "it is shared with other projects")
	b.check(`!document.body.innerText.includes("80 GiB")`)
}
