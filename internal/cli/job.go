package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/openapi"
)

func (a *app) job() *cobra.Command {
	list := a.command("list", "List background jobs", func([]string) error {
		jobs, err := read[openapi.JobList](a.api.ListJobs(a.ctx))
		if err != nil {
			return err
		}
		return renderList(a, jobs.Items, func(j openapi.Job) []cell {
			return []cell{col("Name", j.Name), col("Targets", j.Targets), col("Failing", j.Failing), col("Last success", j.LastSuccess), col("Next run", j.NextRun), col("Error", j.Error)}
		})
	})
	run := a.command("run JOB", "Have the leader run a job now", func(args []string) error {
		if err := done(a.api.RunJob(a.ctx, args[0])); err != nil {
			return err
		}
		a.notef("The leader will run it at once. To see how it went: slotkeeper job show %s", shellWord(args[0]))
		return nil
	})
	return group("job", "See and start background work", list, a.completing(a.jobNames, a.jobShow()), a.completing(a.jobNames, run))
}

func (a *app) jobShow() *cobra.Command {
	var failing bool
	row := func(t openapi.JobTarget) []cell {
		return []cell{col("Target", t.Target), col("Failures", t.Failures), col("Last success", t.LastSuccess), col("Next run", t.NextRun), col("Error", t.Error)}
	}
	cmd := a.command("show JOB", "Show a job's state per target; with --long, its latest runs", func(args []string) error {
		targets, _, err := collect[openapi.JobTarget](a, 0, func(limit *int, cursor *string) (*http.Response, error) {
			return a.api.ListJobTargets(a.ctx, args[0], &openapi.ListJobTargetsParams{Failing: given(failing), Limit: limit, Cursor: cursor})
		})
		if err != nil {
			return err
		} else if !a.long {
			return renderList(a, targets, row)
		}
		return render(a, targets, targets, row, func(p *page) {
			table(p, "", targets, row)
			for _, t := range targets {
				section(p, "Runs of "+args[0]+" "+t.Target, t.History, func(r openapi.JobRun) []cell {
					return []cell{col("Start", r.Start), col("Took", seconds(r.Seconds)), col("Error", r.Error)}
				})
			}
		})
	})
	cmd.Flags().BoolVar(&failing, "failing", false, "only targets whose last run failed")
	a.longFlag(cmd)
	return cmd
}
