package cli

import (
	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/openapi"
)

func (a *app) shadow() *cobra.Command {
	show := func(s openapi.Shadow, err error) error {
		if err != nil {
			return err
		}
		row := func(s openapi.Shadow) []cell { return []cell{col("Everywhere", s.Everywhere), col("Zones", s.Zones)} }
		return render(a, s, []openapi.Shadow{s}, row, func(p *page) { p.linef("%s", shadowText(s)) })
	}
	return group("shadow", "Stop or resume enforcing commitments in a zone",
		a.command("show", "Show where shadow mode is on", func([]string) error {
			return show(read[openapi.Shadow](a.api.GetShadow(a.ctx)))
		}),
		a.completing(a.zoneNames, a.command("enable ZONE", "Give Nova its own list back, and only count refusals", func(args []string) error {
			return show(read[openapi.Shadow](a.api.EnableShadow(a.ctx, args[0])))
		})),
		a.completing(a.zoneNames, a.command("disable ZONE", "Enforce commitments again", func(args []string) error {
			return show(read[openapi.Shadow](a.api.DisableShadow(a.ctx, args[0])))
		})),
	)
}

func shadowText(s openapi.Shadow) string {
	switch {
	case s.Everywhere:
		return "Shadow mode is on everywhere (serve --shadow): nothing is enforced."
	case len(s.Zones) > 0:
		return "Shadow mode is on in " + some(s.Zones) + ": nothing is enforced there."
	}
	return "Shadow mode is off: commitments are enforced in every zone."
}
