package novaclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

const someID = "5ca1ab1e-0000-4000-8000-000000000000"

func allServers(ctx context.Context, c *Client, since time.Time) (all []Server, err error) {
	err = c.Servers(ctx, since, func(page []Server) error {
		all = append(all, page...)
		return nil
	})
	return all, err
}

// reads calls every read, and returns their errors by name.
func reads(ctx context.Context, c *Client) map[string]error {
	second := func(_ any, err error) error { return err }
	return map[string]error{
		"Providers":     second(c.Providers(ctx)),
		"Inventory":     second(c.Inventory(ctx, someID)),
		"Traits":        second(c.Traits(ctx, someID)),
		"Allocations":   second(c.Allocations(ctx, someID)),
		"Hypervisors":   second(c.Hypervisors(ctx)),
		"Services":      second(c.Services(ctx)),
		"Aggregates":    second(c.Aggregates(ctx)),
		"Flavors":       second(c.Flavors(ctx)),
		"Servers":       second(allServers(ctx, c, time.Time{})),
		"Server":        second(c.Server(ctx, someID)),
		"Migrations":    second(c.Migrations(ctx, time.Time{})),
		"ValidateToken": second(c.ValidateToken(ctx, someID)),
		"Project":       second(c.Project(ctx, someID, "")),
	}
}

// underEveryKey is an answer that has value wherever any read looks.
func underEveryKey(value string) string {
	body := `{"resource_provider_generation":1`
	for key := range strings.FieldsSeq("resource_providers inventories traits allocations hypervisors services aggregates flavors servers server migrations token project projects") {
		body += fmt.Sprintf(",%q:%s", key, value)
	}
	return body + "}"
}

func TestAnErrorIsNeverAbsence(t *testing.T) {
	empty := underEveryKey("[]")
	for name, answer := range map[string]http.HandlerFunc{
		"HTML":           reply(200, "<html>Welcome</html>"),
		"no keys":        reply(200, "{}"),
		"no body":        reply(200, ""),
		"null":           reply(200, "null"),
		"null lists":     reply(200, underEveryKey("null")),
		"empty record":   reply(200, underEveryKey("[{}]")),
		"empty entry":    reply(200, underEveryKey(`{"VCPU":{}}`)),
		"wrong type":     reply(200, underEveryKey("7")),
		"truncated":      reply(200, empty[:len(empty)-1]),
		"trailing bytes": reply(200, empty+"<html>"),
		"204":            reply(204, ""),
		"500":            reply(500, empty),
		"proxy's 404":    reply(404, "<html>"+someID+" not found</html>"),
		"gateway's 404":  reply(404, `{"message":"no route for `+someID+`"}`),
		"cut off": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "9999")
			reply(200, empty)(w, r)
		},
	} {
		for read, err := range reads(t.Context(), newScripted(t, answer).client(Options{})) {
			if err == nil || errors.Is(err, ErrNotFound) || errors.Is(err, ErrInvalidToken) {
				t.Errorf("%s given %s: error = %v", read, name, err)
			}
		}
	}
}

func TestOnlyA404AboutTheObjectIsNotFound(t *testing.T) {
	for body, want := range map[string]bool{
		`{"itemNotFound":{"code":404,"message":"Instance ` + someID + ` could not be found."}}`:                                           true,
		`{"errors":[{"status":404,"code":"placement.undefined_code","detail":"No resource provider with uuid ` + someID + ` found: x"}]}`: true,
		`{"errors":[{"status":404,"detail":"The resource could not be found."}]}`:                                                         false,
	} {
		errs := reads(t.Context(), answering(t, 404, body))
		for _, read := range []string{"Server", "Inventory", "Traits", "Allocations"} {
			if errors.Is(errs[read], ErrNotFound) != want {
				t.Errorf("%s given %s: error = %v", read, body, errs[read])
			}
		}
		if errors.Is(errs["Servers"], ErrNotFound) {
			t.Errorf("a list is not found, given %s", body)
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	for _, err := range reads(t.Context(), answering(t, 403, "HUSH")) {
		wantError(t, err, "403", "role admin")
	}
	for _, err := range reads(t.Context(), answering(t, 401, `{"error":{"code":401}}`)) {
		wantError(t, err, "401", "OS_AUTH_URL")
	}
	wantError(t, reads(t.Context(), answering(t, 406, ""))["Flavors"], "microversion 2.61")
	_, err := answering(t, 200, "").Server(t.Context(), "../flavors")
	wantError(t, err, "not an ID")
}

func TestEndlessPagingEnds(t *testing.T) {
	for link, want := range map[string]string{"/?marker=same": "no end after 2 pages", "/": "no marker"} {
		_, err := answering(t, 200, `{"flavors":[],"flavors_links":[{"rel":"next","href":"`+link+`"}]}`).Flavors(t.Context())
		wantError(t, err, want)
	}
}

func TestHypervisorsGoOnAfterAPageWithoutALink(t *testing.T) {
	cloud := newScripted(t, func(w http.ResponseWriter, r *http.Request) {
		record := ""
		if id := map[string]string{"": "a", "a": "b"}[r.URL.Query().Get("marker")]; id != "" {
			record = `{"id":"` + id + `","hypervisor_hostname":"n","hypervisor_type":"QEMU","service":{"host":"h"}}`
		}
		reply(200, `{"hypervisors":[`+record+`]}`)(w, r)
	})
	got, err := cloud.client(Options{}).Hypervisors(t.Context())
	check(t, got, err, []Hypervisor{{"a", "h", "n", "QEMU"}, {"b", "h", "n", "QEMU"}})
}

func check[T any](t *testing.T, got T, err error, want T) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, error %v\nwant %+v", got, err, want)
	}
}

const serverJSON = `{"id":"s","name":"web","tenant_id":"p","status":"ACTIVE","OS-EXT-STS:task_state":null,
	"OS-EXT-SRV-ATTR:host":"h","OS-EXT-SRV-ATTR:hypervisor_hostname":"n","created":"2026-01-02T03:04:05Z","updated":"2026-01-02T03:04:06Z",
	"flavor":{"original_name":"f","ram":2048,"vcpus":2,"disk":10,"ephemeral":5,"swap":512,"extra_specs":{"a":"b"}}}`

func TestRecordsAreReadAsNovaAndPlacementWriteThem(t *testing.T) {
	const stub = `{"id":"lost","status":"UNKNOWN","tenant_id":"p","created":"2026-01-02T03:04:05Z"}`
	ctx, c := t.Context(), answering(t, 200, `{"resource_provider_generation":7,
		"resource_providers":[{"uuid":"a","name":"n","generation":0,"parent_provider_uuid":null},{"uuid":"b","name":"gpu","generation":1,"parent_provider_uuid":"a"}],
		"inventories":{"MEMORY_MB":{"total":1100,"reserved":100,"max_unit":1100,"allocation_ratio":0.9},
			"VCPU":{"total":100,"reserved":0,"max_unit":8,"allocation_ratio":1.15},
			"DISK_GB":{"total":9,"reserved":0,"max_unit":9,"allocation_ratio":3e38},"VGPU":{}},
		"traits":["B","A"],
		"allocations":{"s":{"resources":{"PCPU":2,"VGPU":1}}},
		"services":[{"binary":"nova-compute","host":"a","zone":"z","status":"enabled","state":"up","forced_down":true},
			{"binary":"nova-compute","host":"b","zone":"z","status":"disabled","state":"up"},
			{"binary":"nova-compute","host":"c","status":"UNKNOWN"},{"binary":"nova-scheduler","host":"d"}],
		"flavors":[{"id":"1","name":"f","ram":1,"vcpus":2,"disk":3,"OS-FLV-EXT-DATA:ephemeral":4,"swap":"","extra_specs":{}}],
		"migrations":[{"uuid":"m","instance_uuid":"s","status":"queued","source_node":"n","dest_node":null,"created_at":"2026-01-02T03:04:05.000000","updated_at":null}],
		"servers":[`+stub+`,`+serverJSON+`],"server":`+stub+`}`)
	created := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

	providers, err := c.Providers(ctx)
	check(t, providers, err, []Provider{{"a", "n", 0}})
	// Python's int(100 * 1.15) is 114.
	inventory, err := c.Inventory(ctx, "a")
	check(t, inventory, err, Inventory{7, reservations.Resources{900, 114, 0, reservations.MaxSize}, reservations.Resources{1100, 8, 0, 9}})
	traits, err := c.Traits(ctx, "a")
	check(t, traits, err, []string{"A", "B"})
	allocations, err := c.Allocations(ctx, "a")
	check(t, allocations, err, Allocations{7, map[string]reservations.Resources{"s": {reservations.PCPU: 2}}})
	services, err := c.Services(ctx)
	check(t, services, err, []Service{{"a", "z", true, false}, {"b", "z", false, true}})
	flavors, err := c.Flavors(ctx)
	check(t, flavors, err, []reservations.Flavor{{ID: "1", Name: "f", MemoryMB: 1, VCPUs: 2, RootGB: 3, EphemeralGB: 4, ExtraSpecs: map[string]string{}}})
	migrations, err := c.Migrations(ctx, time.Time{})
	check(t, migrations, err, []Migration{{"m", "s", "queued", "n", "", created}})
	servers, err := allServers(ctx, c, time.Time{})
	check(t, servers, err, []Server{{
		ID: "s", Name: "web", Project: "p", Status: "ACTIVE", Host: "h", Node: "n", Created: created, Updated: created.Add(time.Second),
		Flavor: reservations.Flavor{Name: "f", MemoryMB: 2048, VCPUs: 2, RootGB: 10, EphemeralGB: 5, SwapMB: 512, ExtraSpecs: map[string]string{"a": "b"}},
	}})
	_, err = c.Server(ctx, "lost")
	wantError(t, err, "cell is down")
}

func TestAHiddenHostIsNotNoHost(t *testing.T) {
	_, err := answering(t, 200, `{"server":`+strings.Replace(serverJSON, `"OS-EXT-SRV-ATTR:host":"h",`, "", 1)+`}`).Server(t.Context(), "s")
	wantError(t, err, "role admin")
}

func TestAmbiguousProjectListsItsDomains(t *testing.T) {
	c := newScripted(t, func(w http.ResponseWriter, r *http.Request) {
		body, ok := map[string]string{
			"/v3/projects?name=web":              `{"projects":[{"id":"1","name":"web","domain_id":"d1"},{"id":"2","name":"web","domain_id":"d2"}]}`,
			"/v3/projects?domain_id=d2&name=web": `{"projects":[{"id":"2","name":"web","domain_id":"d2"}]}`,
			"/v3/projects?domain_id=d2&name=1":   `{"projects":[]}`,
			"/v3/projects/1":                     `{"project":{"id":"1","name":"web","domain_id":"d1"}}`,
			"/v3/domains/d1":                     `{"domain":{"id":"d1","name":"north"}}`,
			"/v3/domains/d2":                     `{"domain":{"id":"d2","name":"south"}}`,
			"/v3/domains?name=south":             `{"domains":[{"id":"d2","name":"south"}]}`,
		}[r.RequestURI]
		if !ok {
			reply(404, `{"error":{"code":404,"message":"Could not find `+r.URL.Path+`"}}`)(w, r)
			return
		}
		reply(200, body)(w, r)
	}).client(Options{})

	_, err := c.Project(t.Context(), "web", "")
	wantError(t, err, "north", "south")
	got, err := c.Project(t.Context(), "web", "south")
	check(t, got, err, Project{"2", "web", "d2", "south"})
	got, err = c.Project(t.Context(), "1", "")
	check(t, got, err, Project{"1", "web", "d1", "north"})
	if _, err = c.Project(t.Context(), "1", "d2"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a project of another domain: error = %v", err)
	}
}

// BenchmarkServers lists 200,000 servers of 1.8 kB each over loopback.
func BenchmarkServers(b *testing.B) {
	const pages, pageSize = 200, 1000
	record := serverJSON[:len(serverJSON)-1]
	for i := 0; len(record) < 1800; i++ {
		record += fmt.Sprintf(`,"other-%d":[{"rel":"self","href":"http://compute/servers/s"}]`, i)
	}
	list := []byte(`{"servers":[` + strings.Repeat(record+"},", pageSize-1) + record + "}]")
	var calls atomic.Int64
	c := newScripted(b, func(w http.ResponseWriter, _ *http.Request) {
		end := "}"
		if n := calls.Add(1) % pages; n != 0 {
			end = fmt.Sprintf(`,"servers_links":[{"rel":"next","href":"/?marker=%d"}]}`, n)
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(list)+len(end)))
		_, _ = w.Write(list)
		_, _ = w.Write([]byte(end))
	}).client(Options{})
	b.ReportAllocs()
	for b.Loop() {
		n := 0
		if err := c.Servers(b.Context(), time.Time{}, func(page []Server) error { n += len(page); return nil }); err != nil || n != pages*pageSize {
			b.Fatalf("%d servers, error %v", n, err)
		}
	}
}
