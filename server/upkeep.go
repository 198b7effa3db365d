package server

import (
	"github.com/labstack/echo/v4"

	"github.com/slotkeeper/slotkeeper/openapi"
)

func (s *server) AuditLedger(echo.Context) error         { return echo.ErrNotImplemented }
func (s *server) RepairLedger(echo.Context) error        { return echo.ErrNotImplemented }
func (s *server) ExportBackup(echo.Context) error        { return echo.ErrNotImplemented }
func (s *server) GetLimesSync(echo.Context) error        { return echo.ErrNotImplemented }
func (s *server) ConfirmLimesRemoval(echo.Context) error { return echo.ErrNotImplemented }
func (s *server) ImportBackup(echo.Context, openapi.ImportBackupParams) error {
	return echo.ErrNotImplemented
}
