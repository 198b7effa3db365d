package liquid

import (
	"fmt"
	"time"

	"github.com/slotkeeper/slotkeeper/limes"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func resourceOf(kind limes.Kind) (r reservations.Resource, reservable bool) {
	if kind == limes.KindCores {
		return reservations.Cores, true
	}
	return reservations.RAM, kind == limes.KindRAM
}

// inLedgerUnits converts an amount to MiB or cores.
func inLedgerUnits(r reservations.Resource, unit limes.Unit, amount uint64) (int64, error) {
	if r == reservations.RAM {
		return unit.ToMiB(amount)
	}
	return unit.ToPieces(amount)
}

// sizeOf is one of a declared unit, in MiB or pieces.
func sizeOf(r reservations.Resource, unit limes.Unit) int64 {
	size, _ := inLedgerUnits(r, unit, 1)
	return max(size, 1)
}

// Terms turns a commitment in Limes' words into the ledger's, the same for a change and for
// a list. Its amount is read in its own unit. A status that we do not know holds nothing.
func Terms(info limes.ServiceInfo, project limes.ProjectMetadata, c limes.Commitment) (terms reservations.Commitment, err error) {
	r, err := handled(info, c.ResourceName)
	if err != nil {
		return terms, err
	}
	for _, err := range []error{checkName("uuid", c.UUID), checkName("project ID", project.UUID), checkZone("az", c.AZ)} {
		if err != nil {
			return terms, err
		}
	}
	terms = reservations.Commitment{
		ID: c.UUID, Source: reservations.Limes, PoolKey: reservations.PoolKey{Project: project.UUID, Group: r.Group, Zone: c.AZ},
		ProjectName: clip(project.Name), Domain: clip(project.Domain.UUID), DomainName: clip(project.Domain.Name),
		Status: reservations.Status(c.Status), Start: c.ConfirmBy, End: c.ExpiresAt, Created: c.CreatedAt,
	}
	if !terms.Status.Live() && terms.Status != reservations.Expired && terms.Status != reservations.Superseded {
		terms.Status = reservations.Deleted
	}
	if terms.Start.IsZero() {
		terms.Start = c.ConfirmedAt
	}
	terms.Resource, _ = resourceOf(r.Kind)
	terms.Amount, err = inLedgerUnits(terms.Resource, c.Unit, c.Amount)
	switch {
	case err != nil:
		return terms, invalid("commitment %q: %v", c.UUID, err)
	case terms.Amount > reservations.MaxAmount:
		return terms, invalid("commitment %q: amount %d of unit %q is more than %s", c.UUID, c.Amount, c.Unit, terms.Resource.Format(reservations.MaxAmount))
	case terms.Amount == 0 && terms.Status.Live():
		return terms, invalid("commitment %q: amount is zero or missing", c.UUID)
	case terms.End.IsZero(): // The ledger would keep it for ever.
		return terms, invalid("commitment %q: expiresAt is missing", c.UUID)
	case !storable(terms.Start) || !storable(terms.End) || !storable(terms.Created):
		return terms, invalid("commitment %q: times must lie between the years 1970 and 9999", c.UUID)
	}
	return terms, nil
}

func handled(info limes.ServiceInfo, name string) (limes.Resource, error) {
	declared, known := info.Resources[name]
	if !known {
		return limes.Resource{}, invalid("unknown resource %.100q", name)
	}
	if !declared.HandlesCommitments {
		return limes.Resource{}, invalid("resource %q does not handle commitments", name)
	}
	return limes.ParseResource(name)
}

func storable(t time.Time) bool {
	return t.IsZero() || t.UTC().Year() >= 1970 && t.UTC().Year() <= 9999
}

// clip shortens a name that is only shown and matched, and so no reason to refuse a change.
func clip(name string) string { return fmt.Sprintf("%.*s", mostNameBytes, name) }

// Summary describes a commitment's new terms for the history.
func Summary(c *reservations.Commitment) string {
	return fmt.Sprintf("%s: %s of group %s in %s, until %s",
		c.Status, c.Resource.Format(c.Amount), c.Group, c.Zone, c.End.UTC().Format(time.RFC3339))
}
