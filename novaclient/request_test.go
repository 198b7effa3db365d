package novaclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/slotkeeper/slotkeeper/reservations"
)

const (
	specPath   = "spec/" + dataKey + "/"
	flavorPath = specPath + "flavor/" + dataKey + "/"
	imagePath  = specPath + "image/" + dataKey + "/properties/" + dataKey + "/"
	removed    = ""
)

func sample(tb testing.TB, name string) []byte {
	tb.Helper()
	body, err := os.ReadFile(filepath.Join("testdata", "requests", name+".json"))
	if err != nil {
		tb.Fatal(err)
	}
	return body
}

func sampleNames(tb testing.TB) (names []string) {
	tb.Helper()
	for _, pattern := range []string{"*.json", "derived/*.json"} {
		paths, _ := filepath.Glob("testdata/requests/" + pattern)
		if len(paths) == 0 {
			tb.Fatalf("no samples match %s", pattern)
		}
		for _, path := range paths {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(path, "testdata/requests/"), ".json"))
		}
	}
	return names
}

// edited takes pairs of a path and the JSON to put there.
func edited(tb testing.TB, body []byte, edits ...string) []byte {
	tb.Helper()
	for edit := range slices.Chunk(edits, 2) {
		var members map[string]json.RawMessage
		if err := json.Unmarshal(body, &members); err != nil {
			tb.Fatal(err)
		}
		switch key, rest, deeper := strings.Cut(edit[0], "/"); {
		case deeper:
			members[key] = edited(tb, members[key], rest, edit[1])
		case edit[1] == removed:
			delete(members, key)
		default:
			members[key] = json.RawMessage(edit[1])
		}
		var err error
		if body, err = json.Marshal(members); err != nil {
			tb.Fatal(err)
		}
	}
	return body
}

func parsed(t *testing.T, body []byte) reservations.Request {
	t.Helper()
	r, err := ParseRequest(body)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestRequestOutlivesItsBody(t *testing.T) {
	body := sample(t, "create")
	got := parsed(t, body)
	clear(body)
	parsed(t, sample(t, "rebuild"))

	want := reservations.Request{
		Instance: "a978505d-c5a6-41aa-8120-b7e20d3f0cd5", Project: "d51257f64b5e45d8aad60954eb882e46",
		Flavor:    reservations.Flavor{ID: "c4_m16", Name: "c4_m16", MemoryMB: 16384, VCPUs: 4, RootGB: 10, ExtraSpecs: map[string]string{"quota:hw_version": "2101"}},
		Size:      reservations.Resources{16384, 4, 0, 10},
		RequestID: "req-ae2ba48b-9326-4873-aaa7-53ffcec6cfc7",
	}
	for _, host := range []string{"compute-1", "compute-2", "compute-4", "compute-3"} {
		want.Hosts = append(want.Hosts, reservations.Candidate{Host: host, Node: host + ".lab.test", Weight: 3})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEverySampleIsToldApart(t *testing.T) {
	for _, name := range sampleNames(t) {
		t.Run(name, func(t *testing.T) {
			body := sample(t, name)
			r := parsed(t, body)
			var plain struct {
				Context struct {
					RequestID string `json:"request_id"`
				}
			}
			if err := json.Unmarshal(body, &plain); err != nil {
				t.Fatal(err)
			}
			batch, zone := "", ""
			if strings.Contains(name, "create-x3") {
				if batch = plain.Context.RequestID; strings.Contains(name, "fork-2025") {
					batch = "spec-7"
				}
			}
			if strings.HasSuffix(name, "-az") {
				zone = "az-b"
			}
			got := []any{r.Move, r.Rebuild, r.Batch, r.Zone, r.RequestID, r.Hosts}
			want := []any{!strings.Contains(name, "create"), strings.Contains(name, "rebuild"), batch, zone, plain.Context.RequestID, plainHosts(t, body)}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("move, rebuild, batch, zone, request ID, hosts:\ngot  %v\nwant %v", got, want)
			}
		})
	}
}

type plainRequest struct {
	Spec  any `json:"spec"`
	Hosts []struct {
		Host string `json:"host"`
		Node string `json:"hypervisor_hostname"`
	} `json:"hosts"`
	Weights map[string]float64 `json:"weights"`
}

func plainHosts(t *testing.T, body []byte) (hosts []reservations.Candidate) {
	t.Helper()
	var plain plainRequest
	if err := json.Unmarshal(body, &plain); err != nil {
		t.Fatal(err)
	}
	for _, h := range plain.Hosts {
		hosts = append(hosts, reservations.Candidate{Host: h.Host, Node: h.Node, Weight: plain.Weights[h.Host]})
	}
	return hosts
}

func TestRequestVariants(t *testing.T) {
	type request = reservations.Request
	size := func(r request) any { return r.Size.String() }
	rebuild := func(r request) any { return r.Rebuild }
	weights := func(r request) any {
		all := []float64{}
		for _, h := range r.Hosts {
			all = append(all, h.Weight)
		}
		return all
	}
	const (
		hosts  = `[{"host":"b","hypervisor_hostname":"1"},{"host":"\u00e4","hypervisor_hostname":"2"},{"host":"b","hypervisor_hostname":"3","new":[1]}]`
		hints  = specPath + "scheduler_hints"
		forced = specPath + "force_hosts"
	)
	for name, c := range map[string]struct {
		edits []string
		get   func(request) any
		want  string
	}{
		"boot from volume":    {[]string{specPath + "is_bfv", "true"}, size, "MEMORY_MB=16384 VCPU=4"},
		"image pins":          {[]string{imagePath + "hw_cpu_policy", `"dedicated"`}, size, "MEMORY_MB=16384 PCPU=4 DISK_GB=10"},
		"image mixes":         {[]string{imagePath + "hw_cpu_policy", `"mixed"`, imagePath + "hw_cpu_realtime_mask", `"^0"`}, size, "MEMORY_MB=16384 VCPU=1 PCPU=3 DISK_GB=10"},
		"flavor beats image":  {[]string{imagePath + "hw_cpu_policy", `"shared"`, flavorPath + "extra_specs", `{"hw:cpu_policy":"dedicated"}`}, size, "MEMORY_MB=16384 PCPU=4 DISK_GB=10"},
		"flavor is untouched": {[]string{imagePath + "hw_cpu_policy", `"dedicated"`}, func(r request) any { return r.Flavor.ExtraSpecs }, "map[quota:hw_version:2101]"},
		"nulls":               {[]string{specPath + "image", "null", flavorPath + "ephemeral_gb", "null", flavorPath + "extra_specs", "null", hints, "null", "context", "null"}, size, "MEMORY_MB=16384 VCPU=4 DISK_GB=10"},
		"forged rebuild":      {[]string{hints, `{"_nova_check_type":["rebuild"]}`, "rebuild", "true"}, rebuild, "false"},
		"forced host":         {[]string{forced, `["a"]`}, rebuild, "false"},
		"hint among others":   {[]string{forced, `["a"]`, hints, `{"_nova_check_type":["x","rebuild"]}`}, rebuild, "false"},
		"odd hints":           {[]string{hints, `{"\ud800":["\ud800x\u0000"],"_nova_check_type":["\udc00\ud800","\ud800\n",1,""]}`}, rebuild, "false"},
		"resize to same host": {[]string{specPath + "ignore_hosts", "[]"}, func(r request) any { return r.Move }, "true"},
		"null cell":           {[]string{specPath + "requested_destination", `{"nova_object.data":{"cell":null}}`}, func(r request) any { return r.Move }, "false"},
		"host of two nodes":   {[]string{"hosts", hosts, "weights", `{"ä":-1.5e1,"b":2,"c":9}`}, weights, "[2 -15 2]"},
		"partial weights":     {[]string{"hosts", hosts, "weights", `{"b":2}`}, weights, "[0 0 0]"},
		"no weights":          {[]string{"weights", removed}, weights, "[0 0 0 0]"},
		"no hosts":            {[]string{"hosts", "[]"}, weights, "[]"},
		"deepest allowed":     {[]string{"new", nested(MaxRequestDepth - 1)}, weights, "[3 3 3 3]"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := fmt.Sprint(c.get(parsed(t, edited(t, sample(t, "create"), c.edits...)))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func refusedRequest(t *testing.T, body []byte) RequestError {
	t.Helper()
	_, err := ParseRequest(body)
	refused, ok := errors.AsType[*RequestError](err)
	if !ok {
		t.Fatalf("error = %v for %.80q, want a RequestError", err, body)
	}
	if strings.Contains(err.Error(), "HUSH") {
		t.Errorf("the error quotes the body: %v", err)
	}
	return *refused
}

func TestBadFieldIsNamed(t *testing.T) {
	long := `"` + strings.Repeat("HUSH", 64) + `"`
	for path, values := range map[string][]string{
		"spec":                         {removed, "null", "[]"},
		"spec/" + dataKey:              {removed, "null", `"HUSH"`},
		"hosts":                        {removed, "null", "{}"},
		"weights":                      {"[]"},
		"live":                         {`"HUSH"`},
		"context/request_id":           {"1", long},
		specPath + "project_id":        {removed, "null", `""`, "7", long, `"HUSH\n"`, `"HUSH\u0085"`, `"\u007f"`},
		specPath + "instance_uuid":     {removed, long},
		specPath + "num_instances":     {"-1", `"2"`},
		specPath + "is_bfv":            {"1"},
		specPath + "ignore_hosts":      {`"HUSH"`},
		specPath + "availability_zone": {"[]"},
		specPath + "flavor":            {removed, "null"},
		flavorPath + "name":            {removed, long},
		flavorPath + "memory_mb":       {removed, "null", "-1", "1.5", "4294967297", "99999999999999999999", `"HUSH"`},
		flavorPath + "vcpus":           {removed, "true"},
		flavorPath + "swap":            {"-1"},
		flavorPath + "extra_specs":     {"[]", `{"HUSH":"` + strings.Repeat("x", maxTextBytes+1) + `"}`},
	} {
		for _, value := range values {
			err := refusedRequest(t, edited(t, sample(t, "create"), path, value))
			if want := strings.ReplaceAll(path, "/", "."); err.Field != want || err.TooLarge {
				t.Errorf("%s = %.20s: got %+v", want, value, err)
			}
		}
	}
	for _, c := range [][3]string{
		{"hosts", `[{"host":"a","hypervisor_hostname":"a"},{"host":1}]`, "hosts[1].host: must be of type string, not number"},
		{"hosts", `[{"host":"a"}]`, "hosts[0].hypervisor_hostname: is missing"},
		{"weights", `{"HUSH":"1"}`, "weights.*: must be of type number, not string"},
		{"weights", `{"HUSH":1e999}`, "weights.*: is out of range"},
		{"HUSH", nested(MaxRequestDepth), "body: is nested more than 64 deep"},
		{flavorPath + "extra_specs", `{"resources:VCPU":"9999999999"}`, "spec.nova_object.data.flavor: asks for more than 4294967296 of a resource class"},
	} {
		if got := refusedRequest(t, edited(t, sample(t, "create"), c[0], c[1])); got.Error() != c[2] {
			t.Errorf("got %q, want %q", &got, c[2])
		}
	}
}

func TestMalformedRequest(t *testing.T) {
	body := edited(t, sample(t, "rebuild"), "live", "false")
	for n := range body {
		refusedRequest(t, body[:n])
	}
	for _, tail := range []string{"x", "{}", `"HUSH`, "-", "n", ","} {
		refusedRequest(t, append(slices.Clone(body), tail...))
	}
	refusedRequest(t, bytes.Replace(body, []byte(`"ignore_hosts":null`), []byte(`"ignore_hosts":nope[]`), 1))
}

func TestRequestLimits(t *testing.T) {
	if got := len(parsed(t, largeRequest(t, MaxRequestHosts, false)).Hosts); got != MaxRequestHosts {
		t.Errorf("%d hosts, want %d", got, MaxRequestHosts)
	}
	for field, body := range map[string][]byte{"hosts": largeRequest(t, MaxRequestHosts+1, false), "body": make([]byte, MaxRequestBytes+1)} {
		if err := refusedRequest(t, body); err.Field != field || !err.TooLarge {
			t.Errorf("got %+v, want %s too large", err, field)
		}
	}
}

// largeRequest writes hosts as Python does, with weights of full precision.
func largeRequest(tb testing.TB, n int, sortWeights bool) []byte {
	tb.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	var hosts, weights []string
	for _, i := range random.Perm(n) {
		hosts = append(hosts, fmt.Sprintf(`{"host": "compute-%d", "hypervisor_hostname": "compute-%d.lab.test"}`, i, i))
		weights = append(weights, fmt.Sprintf(`"compute-%d": %v`, i, 3*random.Float64()))
	}
	if sortWeights {
		slices.Sort(weights)
	}
	head := edited(tb, sample(tb, "create"), "hosts", removed, "weights", removed)
	return fmt.Appendf(head[:len(head)-1], `, "hosts": [%s], "weights": {%s}}`, strings.Join(hosts, ", "), strings.Join(weights, ", "))
}

func TestWeightsInAnyOrder(t *testing.T) {
	for _, n := range []int{1000, 1, 2, 63, 64} {
		for _, sorted := range []bool{false, true} {
			body := largeRequest(t, n, sorted)
			if !slices.Equal(parsed(t, body).Hosts, plainHosts(t, body)) {
				t.Errorf("%d hosts, sorted %v: differs from encoding/json", n, sorted)
			}
		}
	}
}

func TestAppendAnswer(t *testing.T) {
	for want, hosts := range map[string][]string{`x{"hosts":[]}`: nil, `x{"hosts":["a","\"\\ä"]}`: {"a", `"\ä`}} {
		if got := string(AppendAnswer([]byte("x"), hosts)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzParseRequest(f *testing.F) {
	for _, name := range sampleNames(f) {
		f.Add(sample(f, name))
	}
	f.Add([]byte(`{"spec":{"nova_object.data":{"project_id":"p","instance_uuid":"i","flavor":{"nova_object.data":{"name":"f","memory_mb":1,"vcpus":1}}}},` +
		`"x":[null,true,-1e3,"\u00e4"],"hosts":[{"host":"a","hypervisor_hostname":"b"}],"weights":{"a":1.5}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := ParseRequest(body)
		if err != nil {
			if refused, ok := errors.AsType[*RequestError](err); !ok || refused.Field == "" || refused.Problem == "" {
				t.Fatalf("the error names no field or problem: %v", err)
			}
			return
		}
		if !json.Valid(body) || r.Instance == "" || r.Project == "" || !validSize(r.Size[:]...) {
			t.Fatalf("accepted as %+v", r)
		}
		var names []string
		for _, h := range r.Hosts {
			names = append(names, h.Host)
		}
		var answer struct{ Hosts []string }
		if err := json.Unmarshal(AppendAnswer(nil, names), &answer); err != nil || !slices.Equal(answer.Hosts, names) {
			t.Fatalf("answer = %q (%v), want %q", answer.Hosts, err, names)
		}
	})
}

func BenchmarkParseRequest(b *testing.B) {
	parse := func(body []byte) error { _, err := ParseRequest(body); return err }
	for _, n := range []int{1000, 10_000} {
		for _, c := range []struct {
			name   string
			sorted bool
			decode func([]byte) error
		}{
			{"in-order", false, parse},
			{"sorted-weights", true, parse},
			{"encoding-json", false, func(body []byte) error { return json.Unmarshal(body, new(plainRequest)) }},
		} {
			b.Run(fmt.Sprintf("%d/%s", n, c.name), func(b *testing.B) {
				body := largeRequest(b, n, c.sorted)
				b.ReportAllocs()
				for b.Loop() {
					if err := c.decode(body); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
