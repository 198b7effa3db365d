package deploy

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/testkit/testenv"
)

type dashboard struct {
	UID    string
	Panels []struct {
		ID                 int
		Title, Description string
		Targets            []struct{ Expr string }
	}
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
}

func dashboardFiles(t *testing.T, dir string) []string {
	paths, err := filepath.Glob(dir + "/dashboards/*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no dashboards in %s: %v", dir, err)
	}
	return paths
}

func dashboards(t *testing.T) (all []dashboard) {
	for _, path := range dashboardFiles(t, "grafana") {
		var d dashboard
		must(t, json.Unmarshal([]byte(readFile(t, path)), &d))
		all = append(all, d)
	}
	return all
}

func TestPanelsAreDescribedAndUseOnlyDeclaredVariables(t *testing.T) {
	for _, d := range dashboards(t) {
		declared, ids := []string{"$__rate_interval", "$__range"}, map[int]bool{}
		for _, v := range d.Templating.List {
			declared = append(declared, "$"+v.Name)
		}
		for _, p := range d.Panels {
			if ids[p.ID] || p.Description == "" || len(p.Targets) == 0 {
				t.Errorf("%s, %s: needs an ID of its own, a description and a query", d.UID, p.Title)
			}
			ids[p.ID] = true
			for _, target := range p.Targets {
				for _, name := range regexp.MustCompile(`\$\w+`).FindAllString(target.Expr, -1) {
					if !slices.Contains(declared, name) {
						t.Errorf("%s, %s: %s is not declared", d.UID, p.Title, name)
					}
				}
			}
		}
	}
}

// TestQueriesOnTheDemo has Prometheus scrape one demo as a job of one replica, and as a job of two.
func TestQueriesOnTheDemo(t *testing.T) {
	program, dir := testenv.Need(t, "prometheus"), t.TempDir()
	binary := filepath.Join(dir, "slotkeeper")
	run(t, "go", "build", "-o", binary, "../cmd/slotkeeper")
	demo := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	start(t, binary, "demo", "--listen", demo, "--hosts", "20", "--gpu-hosts", "2", "--slots", "100", "--traffic", "10")

	config := filepath.Join(dir, "prometheus.yml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 1s}
scrape_configs:
  - job_name: slotkeeper-one
    static_configs: [{targets: [%[1]q]}]
  - job_name: slotkeeper-two
    static_configs: [{targets: [%[1]q], labels: {instance: a}}, {targets: [%[1]q], labels: {instance: b}}]
`, demo), 0o600))
	p := prometheus(fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t)))
	start(t, program, "--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "tsdb"), "--web.listen-address", string(p))

	// A query has until then for the scrapes that it needs. One that never has data fails.
	deadline := time.Now().Add(3 * time.Minute)
	await := func(what, query string) {
		t.Helper()
		for {
			values, err := p.query(query)
			if slices.ContainsFunc(values, func(v string) bool { return v != "NaN" }) {
				return
			}
			if _, rejected := errors.AsType[rejection](err); rejected || time.Now().After(deadline) {
				t.Errorf("%s: no data (%v, %v) from %s", what, values, err, query)
				return
			}
			time.Sleep(250 * time.Millisecond)
		}
	}
	// The series of failover exist only where it is on, and those of terms only where a commitment has one.
	for _, command := range []string{"failover enable az-a", "commitment create beta --flavor g1_c4_m16 --count 2 --exact --zone az-a"} {
		try := func() error {
			return exec.CommandContext(t.Context(), binary, append(strings.Fields(command), "--url", "http://"+demo)...).Run()
		}
		for err := try(); err != nil; err = try() {
			if time.Now().After(deadline) {
				t.Fatalf("%s: %v", command, err)
			}
			time.Sleep(250 * time.Millisecond)
		}
	}
	fill := func(job string) *strings.Replacer {
		return strings.NewReplacer("$job", job, "$namespace", ".*", "$zone", ".*", "$group", ".*", "$__rate_interval", "1m", "$__range", "1h")
	}
	one, two := fill("slotkeeper-one"), fill("slotkeeper-two")

	for _, d := range dashboards(t) {
		for _, panel := range d.Panels {
			for _, target := range panel.Targets {
				what := d.UID + ", " + panel.Title
				await(what, one.Replace(target.Expr))
				if sharedGauge.MatchString(target.Expr) {
					// Traffic moves the gauges between the two scrapes, but not by half, and not for ever.
					await(what+" with two replicas", fmt.Sprintf("(%s) <= 1.5 * (%s)", two.Replace(target.Expr), one.Replace(target.Expr)))
				}
			}
		}
		for _, v := range d.Templating.List {
			// Only Kubernetes has namespaces; elsewhere that variable stays at "All".
			if parts := labelValues.FindStringSubmatch(v.Query); v.Type == "query" && v.Name != "namespace" {
				await(d.UID+", variable "+v.Name, fmt.Sprintf(`count by (%s) (%s) unless on (%[1]s) vector(0)`, parts[2], one.Replace(parts[1])))
			}
		}
	}
	// promtool's tests make up their series, so only this shows that an alert's series exist.
	for _, r := range rules(t) {
		for _, selector := range selectors.FindAllString(r.Expr, -1) {
			await(r.Alert, selector)
		}
	}
}

var (
	sharedGauge = regexp.MustCompile(`slotkeeper_(\w+_(memory_bytes|cores|devices)|pools\w*|slots|commitments(_with_terms)?|hosts|holds|zone_shadow)\{`)
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	selectors   = regexp.MustCompile(`slotkeeper_\w+(\{[^}]*\})?`)
)

// start runs a program until the test ends, and shows its output if the test fails.
func start(t *testing.T, program string, args ...string) {
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"HOME=" + dir}, log, log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = log.Close()
		if text := readFile(t, log.Name()); t.Failed() {
			t.Logf("%s:\n%s", program, text[max(len(text)-4000, 0):])
		}
	})
}

// prometheus is a server's address.
type prometheus string

// rejection is Prometheus' complaint about a query.
type rejection string

func (r rejection) Error() string { return string(r) }

func (p prometheus) query(query string) (values []string, err error) {
	client := http.Client{Timeout: time.Minute}
	resp, err := client.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var answer struct {
		Error rejection
		Data  struct{ Result []struct{ Value [2]any } }
	}
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return nil, err
	}
	if answer.Error != "" {
		return nil, answer.Error
	}
	for _, series := range answer.Data.Result {
		values = append(values, fmt.Sprint(series.Value[1]))
	}
	return values, nil
}
