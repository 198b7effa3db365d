package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/slotkeeper/slotkeeper/internal/admin/audit"
	"github.com/slotkeeper/slotkeeper/internal/admin/backup"
	"github.com/slotkeeper/slotkeeper/internal/engine/history"
	"github.com/slotkeeper/slotkeeper/internal/limessync"
	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// AuditLedger recomputes the ledger, and repairs what differs if asked to.
func (s *Service) AuditLedger(ctx context.Context, caller Caller, repair bool) (openapi.LedgerAudit, error) {
	if s.auditor == nil {
		return openapi.LedgerAudit{}, Errorf(http.StatusServiceUnavailable, "this replica runs no audit")
	}
	if err := s.fresh(ctx); err != nil {
		return openapi.LedgerAudit{}, err
	}
	report, err := s.auditor.Run(ctx, repair)
	repaired := 0
	differences := mapped(report.Differences, func(d audit.Difference) openapi.Difference {
		if d.Repaired {
			repaired++
		}
		return openapi.Difference{Kind: string(d.Kind), Subject: d.Subject, Detail: d.Detail, Repaired: d.Repaired}
	})
	if repair {
		detail := fmt.Sprintf("repaired %d of %s", repaired, size.Count(len(differences), "difference"))
		if err != nil {
			detail = "did not finish"
		}
		s.record(ctx, caller, history.Change{Action: "ledger.repair", Detail: detail})
	}
	if err != nil && Known(err) == nil {
		err = Errorf(http.StatusServiceUnavailable, "the audit did not finish: %v", err)
	}
	shown := openapi.LedgerAudit{Time: report.Time, Differences: differences}
	s.store.Read(func(l *reservations.Ledger) { shown.Leaks = mapped(l.Leaks(), lensOn(l).leak) })
	return shown, err
}

// Export returns the document with what cannot be read again.
func (s *Service) Export(ctx context.Context) ([]byte, error) { return backup.Export(ctx, s.engine) }

// Import restores an exported document.
func (s *Service) Import(ctx context.Context, caller Caller, document []byte, restore *string, dryRun bool) (openapi.ImportResult, error) {
	if err := s.fresh(ctx); err != nil {
		return openapi.ImportResult{}, err
	}
	r, err := backup.Import(ctx, s.engine, document, dryRun, strings.FieldsFunc(value(restore), func(r rune) bool { return r == ',' })...)
	invalid, bad := errors.AsType[*backup.InvalidError](err)
	refusal, refused := errors.AsType[*backup.RestoreError](err)
	switch {
	case bad:
		err = Invalid(invalid.Item, "%s", invalid.Cause)
	case refused:
		err = notRestored(refusal)
	case dryRun:
	case err != nil:
		err = s.conclude(ctx, caller, err, history.Change{Action: "backup.import", Detail: "did not finish"})
	case r.Commitments+r.Quotas+r.Bookings+r.Failovers > 0:
		s.record(ctx, caller, append(overwrites(value(r.Newer)), history.Change{Action: "backup.import", Detail: imported(r)})...)
	}
	return openapi.ImportResult{Commitments: r.Commitments, Quotas: r.Quotas, Bookings: r.Bookings, FailoverZones: r.Failovers, Unchanged: r.Unchanged, Newer: newerOf(value(r.Newer)), DryRun: dryRun}, err
}

// imported describes an import for the audit log.
func imported(r backup.Result) string {
	text := size.Count(r.Commitments, "commitment")
	if r.Bookings > 0 {
		text += ", " + size.Count(r.Bookings, "booking")
	}
	if r.Failovers > 0 {
		text += ", " + size.Count(r.Failovers, "failover setting")
	}
	return text + " and " + size.Count(r.Quotas, "quota")
}

// LimesSync shows the state of the sync with Limes.
func (s *Service) LimesSync(ctx context.Context) (openapi.LimesSync, error) {
	if s.syncer == nil {
		return openapi.LimesSync{HeldBack: []string{}}, nil
	}
	status, err := s.syncer.Status(ctx)
	return openapi.LimesSync{
		Enabled: status.Enabled, InCatalog: status.InCatalog, LastRun: status.LastRun, LastSuccess: status.LastSuccess, Error: status.Error,
		Projects: status.Projects, FailedProjects: status.FailingProjects, Listed: status.Listed, Skipped: status.Skipped,
		Added: status.Added, Changed: status.Changed, Removed: status.Removed, Missing: status.Missing, HeldBack: orEmpty(status.HeldBack),
	}, err
}

// ConfirmLimesRemoval consents to the removals that the sync has held back.
func (s *Service) ConfirmLimesRemoval(ctx context.Context, caller Caller) (openapi.LimesSync, error) {
	n, err := 0, limessync.ErrNothingHeld
	if s.syncer != nil {
		n, err = s.syncer.ConfirmRemoval(ctx)
	}
	if errors.Is(err, limessync.ErrNothingHeld) {
		return openapi.LimesSync{}, conflict("%v", err)
	} else if err != nil {
		return openapi.LimesSync{}, err
	}
	s.record(ctx, caller, history.Change{Action: "limes.confirm-removal", Detail: size.Count(n, "commitment")})
	return s.LimesSync(ctx)
}
