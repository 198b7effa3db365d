package server_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func TestBadTermsNameTheirField(t *testing.T) {
	o := newOperator(t, 256)
	for _, c := range []struct{ terms, field, words string }{
		{`"flavor":"c4_m16","count":2,"max_per_host":1`, "max_per_host", "needs exact"},
		{`"group":"2101","amount":16384,"exact":true`, "flavor", "needs a flavor"},
		{`"flavor":"c4_m16","amount":20000,"exact":true`, "amount", "whole number of servers"},
		{`"flavor":"c4_m16","count":1,"exact":true,"resource":"cores"`, "resource", "whole servers"},
		{`"flavor":"c4_m16","count":1,"exact":true,"cap":{"cores":4}`, "cap", "takes no cap"},
		{`"group":"2101","amount":8,"resource":"cores","cap":{"cores":4}`, "cap", "in RAM"},
		{`"group":"2101","amount":16384,"cap":{"cores":3}`, "cap.cores", "smallest flavor"},
		{`"group":"2101","amount":16384,"cap":{"disk_gb":9}`, "cap.disk_gb", "smallest flavor"},
		{`"group":"2101","amount":16384,"cap":{"disk_gb":-1}`, "cap.disk_gb", ""},
		{`"group":"2101","amount":16384,"shared_with":{"projects":["beta","nobody"]}`, "shared_with.projects[1]", "no project"},
		{`"group":"2101","amount":16384,"shared_with":{"domains":["nowhere"]}`, "shared_with.domains[0]", "no domain"},
	} {
		o.refuses(o.call(http.MethodPost, "/commitments", `{"project":"alpha","zone":"az-a",`+c.terms+`}`), http.StatusBadRequest, c.field, c.words)
	}
	id := o.create(asking("alpha", 16)).ID
	o.refuses(o.call(http.MethodPatch, "/commitments/"+id, `{"max_per_host":1}`), http.StatusBadRequest, "max_per_host", "not exact")
	o.refuses(o.call(http.MethodPatch, "/commitments/"+id, `{"count":1}`), http.StatusBadRequest, "count", "not exact")
}

func TestTenantsSeeASharedCommitmentButNotEachOther(t *testing.T) {
	o := newOperator(t, 256)
	labs := o.Cloud.AddDomain(simcloud.Domain{Name: "labs"})
	item := asking("alpha", 128)
	item.SharedWith = &openapi.SharedWith{Projects: []string{"beta"}, Domains: []string{"labs"}}
	shared := o.create(item)
	o.Cloud.AddProject(simcloud.Project{ID: "newcomer", DomainID: labs.ID})
	o.Fill("gamma", "c4_m16")
	o.Run(16 * time.Second)
	servers := map[string]string{"alpha": o.Boot("alpha", "c4_m16"), "beta": o.Boot("beta", "c8_m32"), "newcomer": o.Boot("newcomer", "c16_m64")}
	o.Run(2 * time.Second)

	expect(t, "the use that an admin sees", fetch[openapi.PoolList](o, "/pools").Items[0].Used.RAM, 112<<10)
	for project, gib := range map[string]int64{"alpha": 16, "beta": 32, "newcomer": 64} {
		tenant := o.as(project, "member")
		expect(t, "the commitment that "+project+" sees", fetch[openapi.CommitmentList](tenant, "/commitments").Items[0].ID, shared.ID)
		expect(t, "the use that "+project+" sees", fetch[openapi.PoolList](tenant, "/pools").Items[0].Used.RAM, gib<<10)
		var seen string
		for _, path := range []string{"/commitments", "/commitments/" + shared.ID, "/pools", "/usage"} {
			seen += tenant.call(http.MethodGet, path, nil).Body.String()
		}
		for other, server := range servers {
			expect(t, project+" sees the server of "+other, strings.Contains(seen, server), other == project)
			expect(t, project+" sees the name of "+other, strings.Contains(seen, other), other == project || other == "alpha")
		}
		expect(t, project+" sees the domain", strings.Contains(seen, labs.ID), project == "newcomer")
	}
	o.refuses(o.as("gamma", "member").call(http.MethodGet, "/commitments/"+shared.ID, nil), http.StatusNotFound, "", "")

	// The guests keep running, so the owner would need new room in their place.
	o.refuses(o.call(http.MethodPatch, "/commitments/"+shared.ID, `{"shared_with":{}}`), http.StatusConflict, "", "not enough capacity")
	o.AddHost("hv-2", "az-a", 128)
	o.Run(6 * time.Second)
	submit[openapi.Commitment](o, http.MethodPatch, "/commitments/"+shared.ID, `{"shared_with":{}}`)
	pools := fetch[openapi.PoolList](o, "/pools").Items
	if len(pools) != 1 || pools[0].Terms != "" || pools[0].Used.RAM != 16<<10 {
		t.Errorf("once the sharing has ended, the pools are %+v", pools)
	}
}

func TestSharersLearnNothingOfPrivateFlavors(t *testing.T) {
	o := newOperator(t, 512)
	addPrivate := func(name, project string, gib, vcpus int64) {
		o.Must(o.Cloud.AddFlavor(simcloud.Flavor{
			Name: name, MemoryMB: gib << 10, VCPUs: vcpus, Private: true, ExtraSpecs: map[string]string{"quota:hw_version": enginetest.Group},
		}))
		o.Must(o.Cloud.SetFlavorAccess(name, project))
		o.Run(35 * time.Second)
	}
	addPrivate("secret-large", "alpha", 256, 64)
	item := asking("alpha", 256)
	item.SharedWith = &openapi.SharedWith{Projects: []string{"beta"}}
	id := o.create(item).ID
	seenBy := func(project string) string {
		tenant := o.as(project, "member")
		return tenant.call(http.MethodGet, "/commitments/"+id, nil).Body.String() + tenant.call(http.MethodGet, "/pools", nil).Body.String()
	}
	expect(t, "a caveat before any is due", strings.Contains(seenBy("alpha"), "caveats"), false)
	addPrivate("secret-later", "alpha", 16, 16)
	addPrivate("hidden-dense", "beta", 16, 16)

	expectWords(t, seenBy("alpha"), "secret-large", "secret-later", "Private flavors that its owner may not use")
	expectWords(t, seenBy("beta"), "Some of its flavors may not boot", "Private flavors that its owner may not use")
	expect(t, "beta sees a flavor of alpha's", strings.Contains(seenBy("beta"), "secret"), false)
	expect(t, "alpha sees a flavor of beta's", strings.Contains(seenBy("alpha"), "hidden"), false)
}

func TestTenantsOwnUseCountsOnceAmongSharedCommitments(t *testing.T) {
	o := newOperator(t, 256)
	item := asking("alpha", 64)
	item.SharedWith = &openapi.SharedWith{Projects: []string{"beta"}}
	o.create(item)
	o.Run(time.Second)
	o.create(item)
	o.Boot("alpha", "c16_m64")
	o.Boot("beta", "c4_m16")
	o.Run(2 * time.Second)
	list := fetch[openapi.CommitmentList](o.as("beta", "member"), "/commitments?sort=used")
	expectList(t, "the use that beta sees", pluck(list.Items, func(c openapi.Commitment) int64 { return c.Used >> 10 }), 0, 16)
}

func TestDrainPreviewKeepsToTerms(t *testing.T) {
	// Each zone has the RAM for all on its second host, and lacks something else until it gets a third.
	for name, item := range map[string]openapi.NewCommitment{
		"a limit per host": {Flavor: "c4_m16", Count: 2, Exact: true, MaxPerHost: 1},
		"devices":          {Flavor: "gpu", Count: 2, Exact: true},
		"shared":           {Flavor: "c4_m16", Count: 2, Exact: true, MaxPerHost: 1, SharedWith: &openapi.SharedWith{Projects: []string{"beta"}}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, 256, 256)
			o.Must(o.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"resources:VGPU": "1"}}))
			o.Must(errors.Join(o.Cloud.AddCards("hv-1", 1, "VGPU", 1), o.Cloud.AddCards("hv-2", 1, "VGPU", 1)))
			o.Run(35 * time.Second)
			item.Project, item.Zone = "alpha", enginetest.Zone
			c, user := o.create(item), "alpha"
			if item.SharedWith != nil {
				user = "beta"
			}
			server, _ := o.Cloud.Server(o.Boot(user, item.Flavor))
			o.Run(3 * time.Second)
			preview := func(host string) openapi.DrainPreview {
				return submit[openapi.DrainPreview](o, http.MethodPost, "/drain-preview", openapi.DrainRequest{Hosts: []string{host}})
			}
			for _, host := range []string{"hv-1", "hv-2"} {
				if p := preview(host); p.Safe || len(p.ShortPools)+p.Stranded == 0 {
					t.Errorf("draining %s, with the server on %s: %+v", host, server.Host, p)
				} else if len(p.ShortPools) > 0 {
					expect(t, "the terms of the short pool", p.ShortPools[0].Terms, c.Terms)
					expect(t, "the commitment at risk", p.Commitments[0].ID, c.ID)
				}
			}

			o.AddHost("hv-3", enginetest.Zone, 64)
			o.Must(o.Cloud.AddCards("hv-3", 1, "VGPU", 1))
			o.Run(10 * time.Second)
			p := preview(server.Host)
			expect(t, "safe with a third host", p.Safe, true)
			expect(t, "where the server goes", p.Servers[0].To, "hv-3")
		})
	}
}

func TestDrainPreviewCountsACapsRoomOnly(t *testing.T) {
	o := newOperator(t, 256)
	item := asking("alpha", 128)
	item.Cap = &openapi.Cap{Cores: 8}
	id := o.create(item).ID
	inventories := enginetest.Inventories(256)
	inventories.VCPU = simcloud.Inventory{Total: 8}
	_, err := o.Cloud.AddHost(simcloud.HostSpec{Name: "few-cores", Zone: enginetest.Zone, Inventories: inventories})
	o.Must(err)
	o.Run(10 * time.Second)
	safe := func() bool {
		return submit[openapi.DrainPreview](o, http.MethodPost, "/drain-preview", openapi.DrainRequest{Hosts: []string{"hv-1"}}).Safe
	}
	expect(t, "safe with a cap of 8 cores", safe(), true)
	submit[openapi.Commitment](o, http.MethodPatch, "/commitments/"+id, `{"cap":{"cores":16}}`)
	expect(t, "safe with a cap of 16 cores", safe(), false)
}

func TestSpareDevicesAreShown(t *testing.T) {
	o := newOperator(t, 256, 256)
	o.Must(o.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"resources:VGPU": "1"}}))
	o.Must(errors.Join(o.Cloud.AddCards("hv-1", 4, "VGPU", 1), o.Cloud.AddCards("hv-2", 4, "VGPU", 1)))
	o.Run(35 * time.Second)
	o.create(openapi.NewCommitment{Project: "alpha", Zone: enginetest.Zone, Flavor: "gpu", Count: 2, Exact: true})
	o.Must(o.Engine().Commit(o.Ctx, false, func(tx *reservations.Tx) error { return tx.SetFailover(enginetest.Zone, reservations.ProtectCommitted) }))
	o.Run(2 * time.Second)
	strangers := int64(len(o.Fill("beta", "gpu")))
	o.Run(3 * time.Second)

	spare := 8 - 2 - strangers
	expect(t, "some devices are spare", spare > 0, true)
	room := (*fetch[openapi.Status](o, "/status").Zones[0].Devices)[0]
	expect(t, "the zone's devices", room, openapi.ClassRoom{Class: "VGPU", Capacity: 8, Running: strangers, Slots: 2, Spare: spare})
	failover := fetch[openapi.FailoverList](o, "/failover").Items[0]
	expect(t, "the spare devices of failover", (*failover.SpareDevices)["VGPU"], spare)
	for _, h := range failover.SpareHosts {
		if h.Devices != nil {
			spare -= (*h.Devices)["VGPU"]
		}
	}
	expect(t, "the spare devices that no host lists", spare, 0)
}
