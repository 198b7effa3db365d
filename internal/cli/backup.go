package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/slotkeeper/slotkeeper/openapi"
)

func (a *app) export() *cobra.Command {
	cmd := a.command("export [FILE]", "Back up what cannot be read again from OpenStack", func(args []string) error {
		if a.format == formatCSV {
			return failf(exitUsage, "a backup is JSON; for a spreadsheet, use: slotkeeper commitment list -f csv")
		}
		document, err := read[openapi.Backup](a.api.ExportBackup(a.ctx))
		if err != nil {
			return err
		} else if len(args) == 0 || args[0] == "-" {
			return writeJSON(a.out, document)
		}
		var text bytes.Buffer
		if err := writeJSON(&text, document); err != nil {
			return err
		}
		// An export that fails must leave the previous backup whole. Links and pipes are written through.
		write := maybe.WriteFile
		if info, err := os.Lstat(args[0]); err == nil && !info.Mode().IsRegular() {
			write = os.WriteFile
		}
		if err := write(args[0], text.Bytes(), 0o600); err != nil {
			return failf(exitFailed, "write %s: %w", args[0], err)
		}
		a.notef("Wrote %s.", args[0])
		return nil
	})
	cmd.Long = cmd.Short + ":\nlocal commitments with their labels, bookings, the settings of failover, and quota.\nWithout FILE it writes to standard output."
	cmd.ValidArgsFunction = nil
	return cmd
}

func (a *app) restore() *cobra.Command {
	var (
		dryRun, all bool
		ids         []string
	)
	cmd := a.command("import FILE", "Restore a backup made by export, whole or not at all", func(args []string) error {
		document, err := a.readBackup(args[0])
		if err != nil {
			return err
		}
		if all {
			ids = append(ids, "*")
		}
		a.progress.say("Restoring")
		params := &openapi.ImportBackupParams{Restore: given(strings.Join(ids, ",")), DryRun: given(dryRun)}
		result, err := read[openapi.ImportResult](a.api.ImportBackupWithBody(a.ctx, params, "application/json", bytes.NewReader(document)))
		if err != nil {
			return err
		}
		if dryRun {
			defer a.notef(dryRunNote)
		}
		defer a.noteNewer(result)
		return renderOne(a, result, func(r openapi.ImportResult) []cell {
			return []cell{
				col("Commitments", r.Commitments), col("Quotas", r.Quotas), col("Unchanged", r.Unchanged),
				col("Bookings", r.Bookings), col("Failover zones", r.FailoverZones),
			}
		})
	})
	cmd.Long = cmd.Short + `. "-" reads standard input.
Records that are newer in the service stay. The commitments, bookings and settings
of failover among them are named, and can be restored too.`
	cmd.Flags().StringSliceVar(&ids, "restore", nil, "take the commitment or booking with this `ID`, or failover:ZONE, from the backup, although it has changed since")
	cmd.Flags().BoolVar(&all, "restore-all", false, "do so for all that has changed since the backup")
	cmd.ValidArgsFunction = nil
	dryRunFlag(cmd, &dryRun)
	return cmd
}

var recordKinds = map[string]string{"commitment": "Commitment", "booking": "Booking", "failover": "Setting"}

// noteNewer names what has changed since the backup was made.
func (a *app) noteNewer(r openapi.ImportResult) {
	if r.Newer == nil {
		return
	}
	var left bool
	for _, n := range *r.Newer {
		outcome := "is restored"
		if !n.Restored {
			outcome, left = "has changed since the backup, and stays as it is", true
		}
		a.notef("%s %s %s.", cmp.Or(recordKinds[n.Kind], "Record"), n.ID, outcome)
		a.notef("  here:          %s", n.Here)
		a.notef("  in the backup: %s", n.InBackup)
	}
	if left {
		a.notef("To take the backup's version, add --restore ID, or --restore-all.")
	}
}

func (a *app) readBackup(name string) ([]byte, error) {
	in, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	// PowerShell's ">" writes UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxAnswer+1))
	if err != nil {
		return nil, failf(exitUsage, "%w", err)
	} else if len(text) > maxAnswer {
		return nil, failf(exitUsage, "%s is larger than %d MiB", name, maxAnswer>>20)
	}
	var document bytes.Buffer
	if err := json.Compact(&document, text); err != nil {
		return nil, failf(exitUsage, "%s is not a whole backup: %w", name, err).with("For a list of commitments, use: slotkeeper commitment import FILE")
	}
	return document.Bytes(), nil
}
