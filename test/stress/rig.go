package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/benchkit"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// rig is one run of a scenario: a cloud, the replicas that its Nova calls, and their store.
type rig struct {
	*benchkit.Workspace
	scale        float64
	replicaCount int
	failover     string

	cloud *cloud
	redis *benchkit.Redis
	// env has the settings of the replicas that are started from now on.
	env []string
	// serving changes only while Nova is idle.
	serving []*benchkit.Server
	calls   atomic.Int64
	// admin is a Keystone token.
	admin string

	cleanups []func()
	missed   bool
}

// failure ends a scenario that cannot go on.
type failure struct{ error }

// must may be called only in the scenario's own goroutine.
func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// play runs a scenario, and then ends all that it has started.
func (r *rig) play(scenario func(*rig)) (err error) {
	defer r.tearDown()
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		default:
			panic(p)
		}
	}()
	scenario(r)
	return nil
}

func (r *rig) atEnd(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *rig) tearDown() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	r.cleanups, r.serving, r.env, r.redis = nil, nil, nil, nil
	benchkit.Client.CloseIdleConnections()
}

// scaled shrinks a count, but never to nothing.
func (r *rig) scaled(n int) int { return int(math.Ceil(float64(n)*r.scale - 1e-9)) }

func (r *rig) report(what string, value float64, unit string, target benchkit.Target, detail string, args ...any) {
	if !benchkit.Report(what, value, unit, target, detail, args...) {
		r.missed = true
	}
}

// within reports whether a condition came to hold in time.
func (r *rig) within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); r.Sleep(50 * time.Millisecond) {
		if must(r.Ctx.Err()); time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (r *rig) until(what string, holds func() bool) {
	const limit = 2 * time.Minute
	if !r.within(limit, holds) {
		must(fmt.Errorf("not within %s: %s", limit, what))
	}
}

// nearby is the round trip to Redis where a scenario names none.
const nearby = time.Millisecond

// deploy starts a cloud, Redis behind its proxy, and the replicas, and waits until all slots are placed.
func (r *rig) deploy(l layout, roundTrip time.Duration) {
	if r.failover != "" && l.free > 0 { // The scenario counts on its free room, so the spare gets two hosts' worth more.
		l.free += 2 * piecesPerHost
	}
	r.buildCloud(l)
	r.startRedis(roundTrip)
	r.startReplicas()
	r.awaitSlots()
	if r.failover != "" {
		_, err := r.SetFailover(r.serving[0], r.admin, r.failover)
		must(err)
	}
}

// deployEmbedded starts one replica on the embedded store, and returns its data directory.
func (r *rig) deployEmbedded(l layout) (dataDir string) {
	r.buildCloud(l)
	dataDir = r.useDataDir()
	r.startReplicas()
	r.awaitSlots()
	return dataDir
}

func (r *rig) useDataDir() string {
	dir, err := os.MkdirTemp(r.Dir, "data-")
	must(err)
	r.env = append(r.env, "SLOTKEEPER_DATA_DIR="+dir)
	return dir
}

func (r *rig) startRedis(roundTrip time.Duration) {
	var err error
	r.redis, err = benchkit.StartRedis()
	must(err)
	r.atEnd(r.redis.Stop)
	r.env = append(r.env, "SLOTKEEPER_REDIS_URL=redis://"+r.startProxy(roundTrip))
}

// launch starts a replica for the cloud at a URL, and does not wait for it.
func (r *rig) launch(cloudURL string) *benchkit.Server {
	p, err := r.Start("", append(benchkit.Credentials(cloudURL), r.env...), r.Binary, "serve", "--listen")
	must(err)
	r.atEnd(p.Kill)
	return p
}

// startReplicas has Nova call them as soon as they say that they are ready, as a load balancer would.
func (r *rig) startReplicas() {
	r.admin = r.token(simcloud.ServiceProject, "admin")
	var started []*benchkit.Server
	for range r.replicaCount {
		started = append(started, r.launch(r.cloud.url))
	}
	for _, p := range started {
		_, err := r.Await(p, "/readyz")
		must(err)
	}
	r.serving = started
}

// endReplicas ends each with Stop or Kill. Nova then gets no answer.
func (r *rig) endReplicas(end func(*benchkit.Server)) {
	for _, p := range r.serving {
		end(p)
	}
	r.serving = nil
}

func kill(p *benchkit.Server) { p.Kill() }
func stop(p *benchkit.Server) { p.Stop() }

// awaitSlots waits until the service says that it keeps all that is owed and has no hold left.
// That only sets the scene: no verdict rests on what the service says of its slots.
func (r *rig) awaitSlots() {
	r.until("all slots are placed", func() bool {
		s := r.status()
		return len(s.Zones) == 1 && s.Zones[0].Reserved.RAM == int64(r.cloud.owed())*pieceMiB && s.Holds == 0
	})
}

// token returns one for a project, or for the system if that is empty.
func (r *rig) token(project, role string) string {
	token, err := r.cloud.IssueToken(project, role)
	must(err)
	return token
}

// request calls the first replica's API, and waits for its turn if it is told to.
func (r *rig) request(token, method, path string, body []byte) (status int, answer []byte, err error) {
	for range 100 {
		var text bytes.Buffer
		status, err = benchkit.Send(r.Ctx, method, r.serving[0].URL+"/api/v1"+path, token, body, &text)
		if answer = text.Bytes(); status != http.StatusTooManyRequests {
			break
		}
		r.Sleep(200 * time.Millisecond)
	}
	return status, answer, err
}

// succeed is request for a call that must work.
func (r *rig) succeed(token, method, path string, body []byte) []byte {
	status, answer, err := r.request(token, method, path, body)
	must(err)
	if status >= http.StatusMultipleChoices {
		must(fmt.Errorf("%s %s got %d: %.300s", method, path, status, answer))
	}
	return answer
}

func encode(body any) []byte {
	text, err := json.Marshal(body)
	must(err)
	return text
}

func (r *rig) status() (s openapi.Status) {
	must(json.Unmarshal(r.succeed(r.admin, http.MethodGet, "/status", nil), &s))
	return s
}

// cpu returns what the replicas and Redis have used so far.
func (r *rig) cpu() (total time.Duration) {
	for _, p := range r.serving {
		total += p.CPU()
	}
	if r.redis != nil {
		total += r.redis.PID().CPU()
	}
	return total
}

// cpuOf returns what the replicas and Redis use while something is done.
func (r *rig) cpuOf(work func()) time.Duration {
	before := r.cpu()
	work()
	return r.cpu() - before
}

// reportOffline counts the replicas that have taken a healthy Redis for down.
func (r *rig) reportOffline() {
	offline := 0
	for _, p := range r.serving {
		var metrics strings.Builder
		_, err := benchkit.Send(r.Ctx, http.MethodGet, p.URL+"/metrics", "", nil, &metrics)
		must(err)
		if !strings.Contains(metrics.String(), "\nslotkeeper_offline_decisions_total 0\n") || strings.Contains(p.Log(), "the store is offline") {
			offline++
		}
	}
	r.report("replicas that went offline", float64(offline), "", benchkit.AtMost(0), "by their metrics and logs")
}
