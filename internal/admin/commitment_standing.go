package admin

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine/history"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// This file says where a commitment stands: how much of it is used, whether a planned one would fit, and how one ended.

func (l lens) commitmentWithUse(c *reservations.Commitment) openapi.Commitment {
	shown := l.commitment(c)
	switch {
	case !c.Status.Live():
		shown.Ended = endOf(c)
	case c.Status.Holds():
		shown.Used = l.usedOf(c)
	default:
		shown.PlannedShort = max(c.Amount-l.WouldFit(c), 0)
	}
	return shown
}

func (l lens) usedOf(c *reservations.Commitment) int64 {
	return l.shareOf(c, l.PoolTotals(c.PoolKey, time.Time{}).Used)
}

// shareOf shares out use of a pool, oldest commitment first, since servers count in a pool and not in one of its commitments.
func (l lens) shareOf(c *reservations.Commitment, used reservations.Amount) int64 {
	if !c.Status.Holds() {
		return 0
	}
	left := used[c.Resource]
	for _, other := range l.CommitmentsOf(c.Project) {
		older := cmp.Or(other.Created.Compare(c.Created), strings.Compare(other.ID, c.ID)) < 0
		if older && other.PoolKey == c.PoolKey && other.Resource == c.Resource && other.Status.Holds() {
			left -= other.Amount
		}
	}
	return min(max(left, 0), c.Amount)
}

// endOf is when a commitment ends or has ended. It is zero if it never does.
func endOf(c *reservations.Commitment) time.Time {
	if !c.Status.Live() && (c.End.IsZero() || c.Updated.Before(c.End)) {
		return c.Updated
	}
	return c.End
}

func (l lens) poolWithPlans(p reservations.PoolStatus) openapi.Pool {
	var planned, fits reservations.Amount
	for _, c := range l.CommitmentsOf(p.Project) {
		if c.PoolKey == p.PoolKey && c.Status.Live() && !c.Status.Holds() {
			if planned[c.Resource] == 0 {
				fits[c.Resource] = l.WouldFit(c)
			}
			planned[c.Resource] += c.Amount
		}
	}
	var short reservations.Amount
	for r := range short {
		short[r] = max(planned[r]-fits[r], 0)
	}
	shown := l.pool(p)
	shown.Planned, shown.PlannedShort = amountOf(planned), amountOf(short)
	return shown
}

// commitmentOrder returns the key for page. The ID makes it unique.
func (l lens) commitmentOrder(caller Caller, by openapi.CommitmentOrder, descending bool) func(*reservations.Commitment) string {
	digits := func(n int64) string { return fmt.Sprintf("%019d", max(n, 0)) }
	key := func(c *reservations.Commitment) string {
		switch by {
		case openapi.CommitmentOrderProject:
			return joinKey(strings.ToLower(cmp.Or(c.ProjectName, c.Project)), c.DomainName, c.ID)
		case openapi.CommitmentOrderZone:
			return joinKey(c.Zone, c.Group, c.ID)
		case openapi.CommitmentOrderAmount:
			return joinKey(c.Resource.String(), digits(c.Amount), c.ID)
		case openapi.CommitmentOrderUsed:
			return joinKey(c.Resource.String(), digits(l.usedBy(caller, c)), c.ID)
		case openapi.CommitmentOrderStart:
			return joinKey(digits(cmp.Or(c.Start, c.Created).UnixMilli()), c.ID)
		case openapi.CommitmentOrderEnd:
			if end := endOf(c); !end.IsZero() {
				return joinKey(digits(end.UnixMilli()), c.ID)
			}
			return joinKey(digits(math.MaxInt64), c.ID)
		}
		return c.ID
	}
	if descending {
		return func(c *reservations.Commitment) string { return inverted(key(c)) }
	}
	return key
}

// inverted returns a key that sorts the other way. The final byte puts "a" after "ab".
func inverted(key string) string {
	bytes := append([]byte(key), 0)
	for i := range bytes {
		bytes[i] = ^bytes[i]
	}
	return string(bytes)
}

// nameEnders looks in the audit log for who deleted each commitment. Tenants are not told operators' names.
func (s *Service) nameEnders(ctx context.Context, caller Caller, commitments []openapi.Commitment) {
	// The log's line is written after the change, and perhaps by another clock.
	const before, after, mostChanges = 5 * time.Second, time.Minute, 1000
	enders, searched := map[string]string{}, map[history.Query]bool{}
	for i := range commitments {
		c := &commitments[i]
		if !caller.SeesAll || c.Status != string(reservations.Deleted) {
			continue
		}
		q := history.Query{Project: c.Project, Since: c.Updated.Add(-before), Until: c.Updated.Add(after), Limit: mostChanges}
		if enders[c.ID] == "" && !searched[q] {
			searched[q] = true
			changes, err := s.engine.History().Changes(ctx, q)
			if err != nil {
				return // The list is worth having without the names.
			}
			for _, change := range changes {
				if change.Action == "commitment.delete" && enders[change.Target] == "" {
					enders[change.Target] = cmp.Or(change.UserName, change.UserID)
				}
			}
		}
		c.EndedBy = enders[c.ID]
	}
}
