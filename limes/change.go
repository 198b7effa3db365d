package limes

import (
	"encoding/json"
	"errors"
	"math/bits"
	"time"
)

// Status is a stage in a commitment's life. Values other than the constants
// decode as they are, and hold nothing.
type Status string

// The statuses that Limes is known to send.
const (
	StatusNone       Status = "" // null on the wire: the commitment appears or leaves here
	StatusPlanned    Status = "planned"
	StatusPending    Status = "pending"
	StatusGuaranteed Status = "guaranteed"
	StatusConfirmed  Status = "confirmed"
	StatusSuperseded Status = "superseded"
	StatusExpired    Status = "expired"
	StatusDeleted    Status = "deleted" // undocumented; sent when a deleted commitment is converted
)

// Promised reports whether a commitment in this status is owed its capacity.
func (s Status) Promised() bool { return s == StatusConfirmed || s == StatusGuaranteed }

// MarshalJSON writes StatusNone as null.
func (s Status) MarshalJSON() ([]byte, error) {
	if s == StatusNone {
		return []byte("null"), nil
	}
	return json.Marshal(string(s))
}

// ChangeRequest is the body of POST /v1/change-commitments: one atomic change,
// in which order means nothing. A transfer names one UUID in two projects.
type ChangeRequest struct {
	AZ          string                   `json:"az"`
	DryRun      bool                     `json:"dryRun"`
	InfoVersion int64                    `json:"infoVersion"`
	ByProject   map[string]ProjectChange `json:"byProject"`
}

// ProjectChange is one project's part of a ChangeRequest.
type ProjectChange struct {
	ProjectMetadata *ProjectMetadata          `json:"projectMetadata,omitempty"`
	ByResource      map[string]ResourceChange `json:"byResource"`
}

// ResourceChange is one resource's part of a ProjectChange. The totals are
// stale when requests overlap, so they are good only for RequiresConfirmation.
type ResourceChange struct {
	TotalConfirmedBefore  uint64             `json:"totalConfirmedBefore"`
	TotalConfirmedAfter   uint64             `json:"totalConfirmedAfter"`
	TotalGuaranteedBefore uint64             `json:"totalGuaranteedBefore"`
	TotalGuaranteedAfter  uint64             `json:"totalGuaranteedAfter"`
	Commitments           []CommitmentChange `json:"commitments"`
}

// CommitmentChange is what happens to one commitment.
type CommitmentChange struct {
	UUID      string `json:"uuid"`
	OldStatus Status `json:"oldStatus"`
	NewStatus Status `json:"newStatus"`
	// Amount is the full size in the resource's unit, never a difference.
	Amount uint64 `json:"amount"`
	// ConfirmBy is zero for an immediate commitment, and when a pending one is confirmed.
	ConfirmBy time.Time `json:"confirmBy,omitzero"`
	ExpiresAt time.Time `json:"expiresAt"`
	// OldExpiresAt is set only when the end date changes.
	OldExpiresAt *time.Time `json:"oldExpiresAt,omitempty"`
}

// UnmarshalJSON refuses a missing or empty newStatus, which would otherwise
// read as null and so delete the commitment.
func (c *CommitmentChange) UnmarshalJSON(data []byte) error {
	type plain CommitmentChange
	var probe struct {
		NewStatus json.RawMessage `json:"newStatus"`
	}
	if err := json.Unmarshal(data, &probe); err != nil {
		return err
	}
	if len(probe.NewStatus) == 0 || string(probe.NewStatus) == `""` {
		return errors.New("a commitment lacks newStatus: want a status or null")
	}
	return json.Unmarshal(data, (*plain)(c))
}

// ChangeResponse answers a ChangeRequest, always with status 200. The zero
// value accepts.
type ChangeResponse struct {
	// RejectionReason is shown to the user as it is.
	RejectionReason string    `json:"rejectionReason,omitempty"`
	RetryAt         time.Time `json:"retryAt,omitzero"`
}

// RequiresConfirmation reports whether the request may be rejected. If not, it
// is a notification and must be applied whatever the capacity.
func (r ChangeRequest) RequiresConfirmation() bool {
	for _, project := range r.ByProject {
		for _, resource := range project.ByResource {
			if resource.requiresConfirmation() {
				return true
			}
		}
	}
	return false
}

// Totals may change unasked only through commitments that end, and through
// guaranteed ones that start.
func (r ResourceChange) requiresConfirmation() bool {
	confirmedIn, confirmedOut := sum{low: r.TotalConfirmedBefore}, sum{low: r.TotalConfirmedAfter}
	guaranteedIn, guaranteedOut := sum{low: r.TotalGuaranteedBefore}, sum{low: r.TotalGuaranteedAfter}
	unchanged := confirmedIn == confirmedOut && guaranteedIn == guaranteedOut
	for _, c := range r.Commitments {
		ends := c.NewStatus == StatusNone || c.NewStatus == StatusExpired
		switch {
		case c.OldExpiresAt != nil && c.NewStatus.Promised():
			return true
		case c.OldStatus == StatusConfirmed && ends:
			confirmedOut.add(c.Amount)
		case c.OldStatus == StatusGuaranteed && ends:
			guaranteedOut.add(c.Amount)
		case c.OldStatus == StatusGuaranteed && c.NewStatus == StatusConfirmed:
			guaranteedOut.add(c.Amount)
			confirmedIn.add(c.Amount)
		}
	}
	return !unchanged && (confirmedIn != confirmedOut || guaranteedIn != guaranteedOut)
}

// sum has 128 bits, so that no amounts can wrap around into a notification.
type sum struct{ high, low uint64 }

func (s *sum) add(n uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, n, 0)
	s.high += carry
}
