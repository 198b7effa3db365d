package admin

import (
	"context"
	"slices"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func (s *Service) shadow(l *reservations.Ledger) openapi.Shadow {
	return openapi.Shadow{Everywhere: s.engine.Shadow(), Zones: orEmpty(l.Settings().ShadowZones)}
}

// Shadow says where shadow mode is on.
func (s *Service) Shadow(ctx context.Context) (shadow openapi.Shadow, err error) {
	err = s.read(ctx, func(l lens) error { shadow = s.shadow(l.Ledger); return nil })
	return shadow, err
}

// SetShadow switches shadow mode for a zone. One that has lost its hosts can still be switched off.
func (s *Service) SetShadow(ctx context.Context, caller Caller, zone string, on bool) (shadow openapi.Shadow, err error) {
	err = s.change(ctx, caller, false, func(tx *reservations.Tx, note noter) error {
		was := slices.Contains(tx.Settings().ShadowZones, zone)
		switch {
		case !was && !slices.Contains(tx.Zones(), zone):
			return notFound("zone", zone)
		case on && !was:
			note("shadow.enable", zone, "", "")
			tx.SetShadow(zone, true)
		case was && !on:
			note("shadow.disable", zone, "", "")
			tx.SetShadow(zone, false)
		}
		shadow = s.shadow(tx.Ledger)
		return nil
	})
	return shadow, err
}
