package cli

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/internal/cli/commitfile"
	"github.com/slotkeeper/slotkeeper/openapi"
)

const dryRunNote = "Dry run: nothing was changed."

func (a *app) commitment() *cobra.Command {
	return group("commitment", "Create, list and change commitments",
		a.commitmentCreate(), a.commitmentList(), a.commitmentShow(), a.commitmentSet(), a.commitmentDelete(), a.commitmentImport(), a.commitmentApply())
}

// commitmentRow has the names and spellings that commitfile reads.
func commitmentRow(c openapi.Commitment) []cell {
	return append([]cell{
		col("ID", c.ID), col("Project", cmp.Or(c.ProjectName, c.Project)), extra("Project ID", c.Project), extra("Domain", cmp.Or(c.DomainName, c.Domain)),
		col("Group", c.Group), col("Zone", c.Zone), col("Amount", commitfile.FormatAmount(c.Resource, c.Amount)),
		extra("Start", c.Start), col("End", cmp.Or(c.Ended, c.End)), col("Source", c.Source), extra("Status", c.Status), col("State", c.State),
		extra("Reason", c.Reason), extra("Revision", c.Revision), extra("Labels", labelText(c.Labels)), col("Caveats", commitmentCaveats(c)),
	}, termCells(c)...)
}

func (a *app) commitmentCreate() *cobra.Command {
	var (
		where      scope
		item       openapi.NewCommitment
		start, end moment
		cores      int64
		terms      termFlags
		dryRun     bool
		cmd        *cobra.Command
	)
	cmd = a.command("create PROJECT [AMOUNT] [UNIT]", "Reserve capacity for a project", func(args []string) (err error) {
		switch hasAmount, hasCores, hasCount := len(args) > 1, cmd.Flags().Changed("cores"), cmd.Flags().Changed("count"); {
		case hasAmount && !hasCores && !hasCount:
			if item.Resource, item.Amount, err = commitfile.ParseAmount(strings.Join(args[1:], " ")); err != nil {
				return failf(exitUsage, "%w", err)
			}
		case hasCores && !hasAmount && !hasCount && cores > 0:
			item.Resource, item.Amount = openapi.ResourceCores, cores
		case hasCount && !hasAmount && !hasCores && item.Count > 0 && where.flavor != "":
		default:
			return failf(exitUsage, "give one size above zero: an amount such as 256GiB, or --cores N, or --flavor NAME with --count N")
		}
		item.Project, item.Domain, item.Group, item.Flavor, item.Zone = args[0], where.domain, where.group, where.flavor, where.zone
		item.Start, item.End = start.Time, end.Time
		if err := terms.fill(&item); err != nil {
			return err
		}
		if err := a.defaults().fill(&item); err != nil {
			return err
		}
		created, err := read[openapi.Commitment](a.api.CreateCommitment(a.ctx, &openapi.CreateCommitmentParams{DryRun: given(dryRun)}, item))
		return a.showChanged(created, dryRun, err)
	})
	cmd.Example = `  slotkeeper commitment create alpha 256GiB --zone az-a --group 2101
  slotkeeper commitment create alpha --flavor c16_m64 --count 4 --end 2030-01-01
  slotkeeper commitment create alpha --flavor c16_m64 --count 3 --exact --max-per-host 1
  slotkeeper commitment create alpha 256GiB --max-cores 64 --share-with-project beta
  slotkeeper commitment create alpha --cores 64 --dry-run`
	cmd.Long = cmd.Short + ", named by its name or ID. The room is reserved before the command ends.\nThe group and the zone can be left out where there is only one."
	where.addFlags(cmd, "group", "flavor", "zone")
	flags := cmd.Flags()
	flags.StringVar(&where.domain, "domain", "", "the project's domain, if its `name` is ambiguous")
	flags.Int64Var(&item.Count, "count", 0, "commit to the RAM of `N` servers of --flavor")
	flags.BoolVar(&item.Exact, "exact", false, "keep room for just that --flavor, and let no other draw on it")
	terms.addTo(cmd)
	flags.Int64Var(&cores, "cores", 0, "commit to `N` cores instead of RAM")
	flags.Var(labelFlag{&item.Labels}, "label", "a label such as ticket=CHG-7; may be repeated")
	flags.Var(&start, "start", "date or UTC time from which it holds (default now)")
	flags.Var(&end, "end", "date or UTC time at which it ends (default never)")
	flags.BoolVar(&item.Guaranteed, "guaranteed", false, "keep the room from now on, although the start is later")
	flags.StringVar(&item.ID, "id", "", "its `ID`, which makes the command safe to repeat (default random)")
	dryRunFlag(cmd, &dryRun)
	return a.completing(a.projectNames, cmd)
}

func (a *app) showChanged(c openapi.Commitment, dryRun bool, err error) error {
	if err != nil {
		return err
	}
	if dryRun {
		defer a.notef(dryRunNote)
	}
	return render(a, c, []openapi.Commitment{c}, commitmentRow, func(p *page) {
		cells := commitmentRow(c)
		if termsText(c) == "" {
			cells = cells[:len(cells)-len(termCells(c))]
		}
		if c.EndedBy != "" {
			cells = append(cells, col("Ended by", c.EndedBy))
		}
		if c.Room != (openapi.Resources{}) {
			cells = append(cells, col("Keeps", withDevices(resources(c.Room), c.Devices)+", while none of it is used"))
		}
		p.fields("", cells...)
	})
}

func (a *app) commitmentList() *cobra.Command {
	var (
		where         scope
		source, state string
		ended         bool
	)
	row := func(c openapi.Commitment) []cell {
		if ended || state == string(openapi.CommitmentStateEnded) {
			return append(commitmentRow(c), col("Ended by", c.EndedBy))
		}
		return commitmentRow(c)
	}
	cmd := listing(a, "list", "List commitments", 0, row, func(limit *int, cursor *string) (*http.Response, error) {
		return a.api.ListCommitments(a.ctx, &openapi.ListCommitmentsParams{
			Project: given(where.project), Domain: given(where.domain), Group: given(where.group), Zone: given(where.zone),
			Source: given(openapi.Source(source)), State: given(openapi.CommitmentState(state)), Ended: given(ended), Limit: limit, Cursor: cursor,
		})
	})
	where.addFlags(cmd, "project", "group", "zone")
	choiceFlag(cmd, &source, "source", "only those from", "local", "limes")
	choiceFlag(cmd, &state, "state", "only those that are", "planned", "reserving", "accepted", "degraded", "ended")
	cmd.Flags().BoolVar(&ended, "ended", false, "include those that have ended")
	return cmd
}

func (a *app) commitmentShow() *cobra.Command {
	return a.completing(a.commitmentIDs, a.command("show ID", "Show a commitment and why it is in its state", func(args []string) error {
		c, err := read[openapi.Commitment](a.api.GetCommitment(a.ctx, args[0]))
		return a.showChanged(c, false, err)
	}))
}

func (a *app) commitmentSet() *cobra.Command {
	var (
		update openapi.CommitmentUpdate
		total  string
		terms  termFlags
		end    moment
		dryRun bool
	)
	cmd := a.command("set ID", "Resize a local commitment, move its end, change its terms, or label it", func(args []string) error {
		if err := terms.change(a, args[0], &update); err != nil {
			return err
		}
		switch update.End = end.Time; {
		case total == "" && update == openapi.CommitmentUpdate{Revision: update.Revision}:
			return failf(exitUsage, "give --amount, --end, --no-end or --label, or new terms")
		case !end.IsZero() && update.NeverEnds:
			return failf(exitUsage, "give --end or --no-end, not both")
		case total != "":
			resource, n, err := commitfile.ParseAmount(total)
			if err != nil {
				return failf(exitUsage, "--amount: %w", err)
			}
			// The API takes a bare number, so 64 cores would become 64 MiB.
			old, err := read[openapi.Commitment](a.api.GetCommitment(a.ctx, args[0]))
			if err != nil {
				return err
			} else if old.Resource != resource {
				return failf(exitUsage, "the commitment is for %s; give --amount in the same resource", commitfile.FormatAmount(old.Resource, old.Amount))
			}
			update.Amount = n
		}
		c, err := read[openapi.Commitment](a.api.UpdateCommitment(a.ctx, args[0], &openapi.UpdateCommitmentParams{DryRun: given(dryRun)}, update))
		return a.showChanged(c, dryRun, err)
	})
	flags := cmd.Flags()
	flags.StringVar(&total, "amount", "", "the new `total`, such as 512GiB or 128cores")
	flags.Var(&end, "end", "date or UTC time at which it ends")
	flags.Var(labelFlag{&update.Labels}, "label", "set a label, or with NAME= remove it; may be repeated")
	flags.Int64Var(&update.Count, "count", 0, "the new `number` of servers of an exact commitment")
	flags.BoolVar(&terms.noSharing, "no-sharing", false, "let only its own project draw on it")
	terms.addTo(cmd)
	flags.BoolVar(&update.NeverEnds, "no-end", false, "let it never end")
	flags.Int64Var(&update.Revision, "revision", 0, "fail unless the commitment is at revision `N`")
	dryRunFlag(cmd, &dryRun)
	return a.completing(a.commitmentIDs, cmd)
}

func (a *app) commitmentDelete() *cobra.Command {
	return a.completing(a.commitmentIDs, a.command("delete ID...", "End local commitments; their slots go and their servers stay", func(ids []string) error {
		// A mistyped ID should stop the command before it has ended anything.
		for _, id := range ids {
			c, err := read[openapi.Commitment](a.api.GetCommitment(a.ctx, id))
			if err != nil {
				return err
			} else if c.Source != openapi.SourceLocal {
				return failf(exitFailed, "commitment %q belongs to Limes; end it there", id)
			}
		}
		for _, id := range ids {
			if err := done(a.api.DeleteCommitment(a.ctx, id)); err != nil {
				return err
			}
			a.notef("Commitment %s has ended.", id)
		}
		return nil
	}))
}
