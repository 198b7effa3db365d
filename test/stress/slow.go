package main

import (
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/demo"
	"github.com/slotkeeper/slotkeeper/internal/testkit/benchkit"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// The scenarios here run long requests and jobs, beside which the hook must go on.

// anyNumber of strangers may ask where there is no free room for them to use up.
const anyNumber = math.MaxInt

// quietOwners measures the owners' calls while nothing else happens.
func (r *rig) quietOwners() *tally {
	r.Sleep(time.Second) // The jobs of the start come to an end.
	return r.ownersBeside(r.pause(quietTime))
}

// hookBeside has owners and at most so many strangers call while something is done and for a second
// after, and reports the owners' longest wait.
func (r *rig) hookBeside(what string, quiet *tally, strangers int, work func()) *tally {
	var took time.Duration
	t := r.ownersBeside(func() {
		r.strangersBeside(strangers, func() {
			began := time.Now()
			work()
			took = time.Since(began)
			r.Sleep(time.Second)
		})
	})
	limit := max(10*quiet.times().Median(), 50*time.Millisecond)
	r.report("longest wait beside "+what, benchkit.Milliseconds(t.times().Longest()), "ms", benchkit.AtMost(benchkit.Milliseconds(limit)),
		"that took %s; when quiet, median %s and longest %s", took.Round(time.Millisecond), quiet.times().Median(), quiet.times().Longest())
	return t
}

func preview(r *rig) {
	r.deploy(large, nearby)
	var drain openapi.DrainRequest
	for i := range r.scaled(100) {
		drain.Hosts = append(drain.Hosts, demo.HostName(i))
	}
	reader := r.token("", "reader")
	r.reportOwners(r.hookBeside("two previews", r.quietOwners(), anyNumber, func() {
		second := make(chan error, 1)
		body := encode(drain)
		go func() {
			status, answer, err := r.request(reader, http.MethodPost, "/drain-preview", body)
			if err == nil && status != http.StatusOK {
				err = fmt.Errorf("the second preview got %d: %.300s", status, answer)
			}
			second <- err
		}()
		r.succeed(reader, http.MethodPost, "/drain-preview", body)
		must(<-second)
	}))
	r.reportOffline()
	r.judge()
}

// Each commitment of a batch or an import is a new pool of two slots. The cloud has the room for
// them, and a margin for the strangers who ask meanwhile.
const batchSize, piecesPerItem, margin = 5000, 2, 100

// newBatch returns a batch for n new projects. A zero end is none.
func (r *rig) newBatch(prefix string, n int, end time.Time) (batch openapi.CommitmentBatch) {
	for _, project := range r.cloud.newProjects(prefix, n) {
		batch.Items = append(batch.Items, openapi.NewCommitment{Project: project, Zone: demo.Zone, Flavor: flavor, Count: piecesPerItem, End: end})
	}
	return batch
}

func (r *rig) commit(batch openapi.CommitmentBatch) {
	r.succeed(r.admin, http.MethodPost, "/commitment-batches", encode(batch))
	for _, item := range batch.Items {
		r.cloud.committed[item.Project] += int(item.Count)
	}
}

func batch(r *rig) {
	r.deploy(large.withFree(2*batchSize*piecesPerItem+margin), nearby)
	n := r.scaled(batchSize)
	trial, first, second := r.newBatch("trial", r.scaled(1000), time.Time{}), r.newBatch("first", n, time.Time{}), r.newBatch("second", n, time.Time{})
	quiet := r.quietOwners()
	r.reportOwners(r.hookBeside("a dry run", quiet, r.scaled(margin)/2, func() {
		r.succeed(r.admin, http.MethodPost, "/commitment-batches?dry_run=true", encode(trial))
	}))
	must(r.redis.Client.Do(r.Ctx, "SLOWLOG", "RESET").Err())
	r.report("CPU of a batch", r.cpuOf(func() { r.commit(first) }).Seconds(), "s", benchkit.AtMost(3), "replicas and Redis, with no other calls")
	r.reportOwners(r.hookBeside("a batch", quiet, r.scaled(margin)/2, func() { r.commit(second) }))
	r.reportLongestScript()
	r.reportOffline()
	r.judge()
}

func (r *rig) reportLongestScript() {
	longest, err := r.redis.LongestCommand(r.Ctx)
	must(err)
	r.report("longest script or command", benchkit.Milliseconds(longest), "ms", benchkit.AtMost(50), "from Redis's slow log")
}

// newBackup returns an export with a commitment for each project.
func newBackup(projects []string) []byte {
	type object = map[string]any
	then, commitments := time.Now().Add(-time.Hour).UTC(), []object{}
	for _, project := range projects {
		commitments = append(commitments, object{
			"id": project, "source": "local", "project": project, "group": demo.Group, "zone": demo.Zone, "resource": "ram",
			"amount": piecesPerItem * pieceMiB, "status": "confirmed", "start": then, "created": then, "updated": then, "revision": 1, "placed": 1,
		})
	}
	return encode(object{"kind": "slotkeeper-backup", "format": 1, "exported": then, "commitments": commitments, "quotas": []object{}})
}

func largeImport(r *rig) {
	r.deploy(large.withFree(batchSize*piecesPerItem+margin), nearby)
	projects := r.cloud.newProjects("imported", r.scaled(batchSize))
	backup, quiet := newBackup(projects), r.quietOwners()
	must(r.redis.Client.Do(r.Ctx, "SLOWLOG", "RESET").Err())
	r.reportOwners(r.hookBeside("an import", quiet, r.scaled(margin), func() { r.succeed(r.admin, http.MethodPost, "/import", backup) }))
	for _, project := range projects {
		r.cloud.committed[project] = piecesPerItem
	}
	r.reportLongestScript()
	r.reportOffline()
	r.judge()
}

func expiry(r *rig) {
	r.deploy(layout{hosts: 1000, pools: 200, slotsPerPool: 50, free: batchSize * piecesPerItem}, nearby)
	quiet := r.quietOwners()
	r.awaitSlots()
	end := time.Now().Add(2*time.Second + time.Duration(r.scale*float64(8*time.Second)))
	ending := r.newBatch("ending", r.scaled(batchSize), end)
	lasting := r.status().Commitments
	r.commit(ending)
	if time.Until(end) < time.Second {
		must(fmt.Errorf("the commitments were made only %s before their end", time.Until(end)))
	}
	r.Sleep(time.Until(end) - time.Second/2)
	r.reportOwners(r.hookBeside("their end", quiet, anyNumber, r.pause(3*time.Second)))
	r.until("the commitments have ended", func() bool { return r.status().Commitments == lasting })

	// Most of the room is committed again, which shows that it came free and leaves less for strangers to fill.
	for _, item := range ending.Items {
		delete(r.cloud.committed, item.Project)
	}
	r.commit(openapi.CommitmentBatch{Items: []openapi.NewCommitment{
		{Project: "alpha", Zone: demo.Zone, Flavor: flavor, Count: int64(r.cloud.spare() * 9 / 10)},
	}})
	r.judge()
}

// firstStart keeps hosts and slots the same, and divides the slots among ten times the pools.
func firstStart(r *rig) {
	var cpu [2]time.Duration
	for i, pools := range []int{500, 5000} {
		r.deploy(layout{hosts: large.hosts, pools: pools, slotsPerPool: 50_000 / pools}, nearby)
		cpu[i] = r.cpu()
		r.reportLongestScript()
		r.judge()
		r.tearDown()
	}
	r.report("CPU with ten times the pools", benchkit.Ratio(cpu[1], cpu[0]), "x", benchkit.AtMost(2), "%s against %s, until all slots are placed", cpu[1], cpu[0])
}
