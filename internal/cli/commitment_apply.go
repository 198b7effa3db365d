package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/internal/cli/commitfile"
	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
)

func (a *app) commitmentApply() *cobra.Command {
	var dryRun, prune bool
	cmd := a.command("apply FILE", "Make the local commitments match a CSV or YAML file, all or none", func(args []string) error {
		im := &importer{app: a, name: args[0], done: "applied"}
		if err := im.read(); err != nil {
			return err
		}
		if faults := rowsWithoutID(im.rows); len(faults) > 0 {
			return im.refuse(exitUsage, faults)
		}
		if prune && len(im.doubtful) > 0 {
			return im.refuse(exitUsage, im.doubtful[:min(len(im.doubtful), maxServiceFaults)])
		}
		var diff openapi.CommitmentDiff
		im.submit = func(batch openapi.CommitmentBatch, dryRun bool) (_ []openapi.Commitment, err error) {
			diff, err = read[openapi.CommitmentDiff](a.api.ApplyCommitments(a.ctx, &openapi.ApplyCommitmentsParams{Prune: given(prune), DryRun: given(dryRun)}, batch))
			return mapped(diff.Items, func(item openapi.CommitmentDiffItem) openapi.Commitment {
				return *cmp.Or(item.After, &openapi.Commitment{})
			}), err
		}
		if err := im.run(dryRun, im.restoreNames, im.fillDefaults); err != nil {
			return err
		}
		defer a.summarizeDiff(diff)
		changed := slices.DeleteFunc(slices.Clone(diff.Items), func(item openapi.CommitmentDiffItem) bool { return diffSigns[item.Action] == "" })
		return render(a, diff, diff.Items, diffRow, func(p *page) {
			for _, item := range changed {
				p.linef("%s %s: %s", diffSigns[item.Action], item.ID, strings.Join(differences(item.Before, item.After), "; "))
			}
		})
	})
	cmd.Long = cmd.Short + `. "-" reads standard input.

The file is as for "commitment import", and every row needs an id. Rows are created (+), changed (~)
or, if their end has passed, ended (-). With --prune, local commitments that the file lacks end too.`
	cmd.Example = "  slotkeeper commitment list --source local -f csv > commitments.csv\n  slotkeeper commitment apply commitments.csv --prune --dry-run"
	cmd.ValidArgsFunction = commitmentFiles
	cmd.Flags().BoolVar(&prune, "prune", false, "end the local commitments that are not in the file")
	dryRunFlag(cmd, &dryRun)
	return cmd
}

func rowsWithoutID(rows []commitfile.Row) (faults commitfile.Faults) {
	for _, row := range rows {
		if row.ID == "" {
			faults = append(faults, commitfile.Remark{Line: row.Line, Text: cmp.Or(row.Suspicion(), "the id is missing")})
		}
	}
	if len(faults) == len(rows) {
		return commitfile.Faults{{Text: `no row has an id; add that column, or begin with the output of "commitment list --source local -f csv"`}}
	}
	return faults[:min(len(faults), maxServiceFaults)]
}

var diffSigns = map[openapi.DiffAction]string{openapi.DiffActionCreate: "+", openapi.DiffActionUpdate: "~", openapi.DiffActionEnd: "-"}

func diffRow(item openapi.CommitmentDiffItem) []cell {
	return []cell{col("ID", item.ID), col("Action", item.Action), col("Change", strings.Join(differences(item.Before, item.After), "; "))}
}

// outcomes are the columns of a commitment that follow from its terms or sum them up, and are none themselves.
var outcomes = []string{"ID", "Project ID", "Source", "State", "Reason", "Revision", "Caveats", "Terms"}

// differences lists the terms that differ between two versions of a commitment, or all terms of the only one.
func differences(before, after *openapi.Commitment) (list []string) {
	if before == nil && after == nil {
		return nil
	}
	old := commitmentRow(*cmp.Or(before, after))
	for i, c := range commitmentRow(*cmp.Or(after, before)) {
		name, was, is := strings.ToLower(c.name), shown(old[i].value, true), shown(c.value, true)
		switch only := before == nil || after == nil; {
		case slices.Contains(outcomes, c.name):
		case was != is:
			list = append(list, name+" "+was+" -> "+is)
		case only && is != "-" && is != "no":
			list = append(list, name+" "+is)
		}
	}
	return list
}

func (a *app) summarizeDiff(diff openapi.CommitmentDiff) {
	count := map[openapi.DiffAction]int{}
	for _, item := range diff.Items {
		count[item.Action]++
	}
	if n := count[openapi.DiffActionOver]; n > 0 {
		a.notef("Passed over %s whose end is in the past.", size.Count(n, "row"))
	}
	if len(diff.Unlisted) > 0 {
		a.notef("Not in the file, and left alone without --prune: %s.", some(diff.Unlisted))
	}
	format := "%d created, %d changed, %d ended, %d unchanged."
	if diff.DryRun {
		format = "%d would be created, %d changed and %d ended; %d unchanged. " + dryRunNote
	}
	a.notef(format, count[openapi.DiffActionCreate], count[openapi.DiffActionUpdate], count[openapi.DiffActionEnd], count[openapi.DiffActionKeep])
}
