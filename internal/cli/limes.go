package cli

import (
	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
)

func (a *app) limes() *cobra.Command {
	row := func(s openapi.LimesSync) []cell {
		return []cell{
			col("Enabled", s.Enabled), col("Last run", s.LastRun), col("Last success", s.LastSuccess), col("Error", s.Error),
			col("Projects", s.Projects), col("Failed projects", s.FailedProjects),
			col("Added", s.Added), col("Changed", s.Changed), col("Removed", s.Removed), col("Held back", s.HeldBack),
		}
	}
	status := a.command("status", "Show the state of the sync, and the removals that it holds back", func([]string) error {
		s, err := read[openapi.LimesSync](a.api.GetLimesSync(a.ctx))
		if err != nil {
			return err
		}
		if len(s.HeldBack) > 0 {
			defer a.notef("Limes no longer lists %s. If that is right: slotkeeper limes confirm-removal", size.Count(len(s.HeldBack), "commitment"))
		}
		return renderOne(a, s, row)
	})
	confirm := a.command("confirm-removal", "Let the sync remove the commitments that it has held back", func([]string) error {
		s, err := read[openapi.LimesSync](a.api.ConfirmLimesRemoval(a.ctx))
		if err != nil {
			return err
		}
		defer a.notef("Confirmed. The sync removes them if Limes still does not list them.")
		return renderOne(a, s, row)
	})
	return group("limes", "See and steer the sync with Limes", status, confirm)
}
