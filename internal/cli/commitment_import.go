package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/internal/cli/commitfile"
	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// The service names one faulty item per call, so each further fault costs a dry run.
const maxServiceFaults = 20

var itemPrefix = regexp.MustCompile(`^items\[[0-9]+\](\.|: )`)

var commitmentFiles = cobra.FixedCompletions([]string{"csv", "tsv", "txt", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)

func (a *app) commitmentImport() *cobra.Command {
	var dryRun bool
	cmd := a.command("import FILE", "Create the commitments of a CSV or YAML file, all or none", func(args []string) error {
		im := &importer{app: a, name: args[0], done: "imported"}
		if err := im.read(); err != nil {
			return err
		}
		var result openapi.CommitmentBatchResult
		im.submit = func(batch openapi.CommitmentBatch, dryRun bool) (_ []openapi.Commitment, err error) {
			result, err = read[openapi.CommitmentBatchResult](a.api.CreateCommitmentBatch(a.ctx, &openapi.CreateCommitmentBatchParams{DryRun: given(dryRun)}, batch))
			return result.Items, err
		}
		if err := im.run(dryRun, im.restoreNames, im.fillDefaults, im.assignIDs); err != nil {
			return err
		}
		defer im.summarize(result)
		return render(a, result, result.Items, commitmentRow, func(p *page) { table(p, "", result.Items, commitmentRow) })
	})
	cmd.Long = cmd.Short + `. "-" reads standard input.

Columns: project, and amount or else flavor and count; optionally zone, group, domain,
start, end, guaranteed and id; and the terms exact, max_per_host, max_cores, max_disk_gb,
shared_with_projects and shared_with_domains. A row with both RAM and cores is a cap.
A row that was imported before is left as it is.`
	cmd.Example = "  printf 'project,zone,amount\\nalpha,az-a,256 GiB\\n' | slotkeeper commitment import - --dry-run"
	cmd.ValidArgsFunction = commitmentFiles
	dryRunFlag(cmd, &dryRun)
	a.longFlag(cmd)
	return cmd
}

// importer takes the rows of one file to the service, for "import" and for "apply".
type importer struct {
	*app
	name string
	// done is "imported" or "applied".
	done string
	// submit sends a batch, and returns the commitment of each item. That of a row which has ended may be zero.
	submit func(batch openapi.CommitmentBatch, dryRun bool) ([]openapi.Commitment, error)

	rows     []commitfile.Row
	doubtful commitfile.Faults
	existing map[string]openapi.Commitment
	faults   commitfile.Faults
	code     int
}

func (im *importer) read() error {
	in, err := im.open(im.name)
	if err != nil {
		return err
	}
	defer in.Close()
	file, err := commitfile.Read(in, im.name)
	if faults, ok := errors.AsType[commitfile.Faults](err); ok {
		return im.refuse(exitUsage, faults)
	} else if err != nil {
		return failf(exitUsage, "%w", err)
	}
	for _, skipped := range file.Skipped {
		im.notef("Skipping %s.", skipped)
	}
	if im.rows, im.doubtful = file.Rows, file.Doubtful; len(im.rows) == 0 {
		return failf(exitUsage, "%s has no row to import", im.name)
	}
	return nil
}

func (im *importer) refuse(code int, faults commitfile.Faults) error {
	name := im.name
	if name == "-" {
		name = "standard input"
	}
	return failf(code, "nothing was %s from %s:", im.done, name).with(mapped(faults, commitfile.Remark.String)...)
}

// run prepares the rows in some steps, checks them, and submits them if none is at fault.
func (im *importer) run(dryRun bool, steps ...func() error) error {
	for _, step := range append(steps, im.check) {
		if err := step(); err != nil {
			return err
		}
	}
	if len(im.faults) > 0 {
		return im.failed()
	}
	im.progress.say("Reserving room for " + size.Count(len(im.rows), "commitment"))
	_, err := im.send(dryRun)
	if im.blame(err) { // The cloud has changed since the check.
		return im.failed()
	}
	return err
}

func (im *importer) fault(row commitfile.Row, code int, text string) {
	if suspicion := row.Suspicion(); suspicion != "" && code == exitUsage {
		text += " (" + suspicion + ")"
	}
	im.faults = append(im.faults, commitfile.Remark{Line: row.Line, Text: text})
	// "No room" is the exit code only if nothing else is wrong.
	if im.code == 0 || im.code == exitNoRoom {
		im.code = code
	}
}

func (im *importer) failed() error {
	slices.SortStableFunc(im.faults, func(a, b commitfile.Remark) int { return cmp.Compare(a.Line, b.Line) })
	return im.refuse(im.code, im.faults)
}

// restoreNames reads a group 2101.0 as 2101, and likewise zones and flavors, if the cloud has only the latter.
func (im *importer) restoreNames() error {
	groups, zones, flavors := sync.OnceValues(im.groupNames), sync.OnceValues(im.zoneNames), sync.OnceValues(im.flavorNames)
	for i := range im.rows {
		row := &im.rows[i]
		for name, list := range map[*string]names{&row.Group: groups, &row.Zone: zones, &row.Flavor: flavors} {
			before := commitfile.BeforeFormatting(*name)
			if before == *name {
				continue
			}
			known, err := list()
			if err != nil {
				return err
			}
			if !slices.Contains(known, *name) && slices.Contains(known, before) {
				*name = before
			}
		}
	}
	return nil
}

func (im *importer) fillDefaults() error {
	var complete []commitfile.Row
	defaults := im.defaults()
	for _, row := range im.rows {
		switch err := defaults.fill(&row.NewCommitment); {
		case err == nil:
			complete = append(complete, row)
		case ExitCode(err) != exitUsage:
			return err
		case len(im.faults) < maxServiceFaults:
			im.fault(row, exitUsage, err.Error())
		}
	}
	im.rows = complete
	return nil
}

// assignIDs makes a second import find the commitments of the first. Equal rows get
// successive IDs, and the ID of a commitment that has ended is passed over.
func (im *importer) assignIDs() error {
	all, _, err := collect[openapi.Commitment](im.app, 0, func(limit *int, cursor *string) (*http.Response, error) {
		return im.api.ListCommitments(im.ctx, &openapi.ListCommitmentsParams{Source: new(openapi.SourceLocal), Ended: new(true), Limit: limit, Cursor: cursor})
	})
	im.existing = map[string]openapi.Commitment{}
	for _, c := range all {
		im.existing[c.ID] = c
	}
	taken, next := map[string]bool{}, map[string]int{}
	for _, row := range im.rows {
		taken[row.ID] = true
	}
	for i := range im.rows {
		row := &im.rows[i]
		for first := commitfile.DerivedID(row.NewCommitment, 0); row.ID == ""; next[first]++ {
			if id := commitfile.DerivedID(row.NewCommitment, next[first]); !taken[id] && im.existing[id].State != openapi.CommitmentStateEnded {
				row.ID = id
			}
		}
	}
	return err
}

// check finds the rows that the service refuses, by dry runs that leave out those found so far.
func (im *importer) check() error {
	for len(im.rows) > 0 {
		if len(im.faults) >= maxServiceFaults {
			im.faults[len(im.faults)-1].Text += " (there may be more faults; fix these first)"
			return nil
		}
		im.progress.say("Checking " + size.Count(len(im.rows), "commitment"))
		made, err := im.send(true)
		if im.blame(err) {
			continue
		} else if err != nil {
			return err
		}
		for i, c := range made[:min(len(made), len(im.rows))] {
			// Someone has copied an exported row, and changed only the name.
			_, known := im.existing[c.ID]
			if name := im.rows[i].ProjectName; name != "" && c.ID != "" && name != c.Project && !strings.EqualFold(name, c.ProjectName) {
				text := fmt.Sprintf("project_id %s is that of %q, not of %q; clear one of the two", c.Project, c.ProjectName, name)
				if known {
					text += ", and clear the id if this is a new commitment"
				}
				im.fault(im.rows[i], exitUsage, text)
			}
		}
		return nil
	}
	return nil
}

func (im *importer) send(dryRun bool) ([]openapi.Commitment, error) {
	batch := openapi.CommitmentBatch{Items: mapped(im.rows, func(row commitfile.Row) openapi.NewCommitment { return row.NewCommitment })}
	return im.submit(batch, dryRun)
}

// blame turns an error about an item into a fault of its row, which it drops.
func (im *importer) blame(err error) bool {
	f, ok := errors.AsType[*failure](err)
	if !ok || f.problem.Index == nil || *f.problem.Index < 0 || *f.problem.Index >= len(im.rows) {
		return false
	}
	i, text := *f.problem.Index, itemPrefix.ReplaceAllString(f.problem.Detail, "")
	if f.problem.Status == http.StatusConflict && strings.HasSuffix(f.problem.Field, ".id") && im.done == "imported" {
		text += `; change it with "commitment set" or "commitment apply", or give the row a new id`
	}
	im.fault(im.rows[i], f.code, text)
	im.rows = slices.Delete(im.rows, i, i+1)
	return true
}

// summarize also points out where a row adds to what was there, as it does when someone
// edits an amount and imports the file again.
func (im *importer) summarize(result openapi.CommitmentBatchResult) {
	type pool struct{ project, group, zone, terms string }
	inFile, others := map[string]bool{}, map[pool][]string{}
	for _, c := range result.Items {
		inFile[c.ID] = true
	}
	for id, c := range im.existing {
		if key := (pool{c.Project, c.Group, c.Zone, c.Terms}); !inFile[id] && c.State != openapi.CommitmentStateEnded {
			others[key] = append(others[key], id+" ("+commitfile.FormatAmount(c.Resource, c.Amount)+")")
		}
	}
	for i, c := range result.Items[:min(len(result.Items), len(im.rows))] {
		if beside := others[pool{c.Project, c.Group, c.Zone, c.Terms}]; len(beside) > 0 && im.existing[c.ID].ID == "" {
			slices.Sort(beside)
			im.notef("Line %d adds to what its pool has outside this file: %s.", im.rows[i].Line, some(beside))
		}
	}
	if same := len(result.Items) - result.Created; result.DryRun {
		im.notef("%d would be created, %d already there. %s", result.Created, same, dryRunNote)
	} else {
		im.notef("%d created, %d already there.", result.Created, same)
	}
}
