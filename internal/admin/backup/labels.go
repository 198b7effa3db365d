package backup

import (
	"cmp"
	"time"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// eachLabels visits a document's labels, which may be missing.
func (l lists) eachLabels(visit func(r reservations.Record, updated time.Time) error) error {
	if l.Labels.isMissing() {
		return nil
	}
	return l.Labels.each("labels", func(text []byte) (string, error) {
		r := &reservations.Labels{}
		if err := decode(text, r); err != nil {
			return r.Commitment, err
		}
		if err := cmp.Or(checkName("commitment", r.Commitment), reservations.CheckLabels(r.Values), normalize(&r.Updated)); err != nil {
			return r.Commitment, err
		}
		return r.Commitment, visit(r, r.Updated)
	})
}

// labelsIn returns a document's labels by commitment.
func labelsIn(records []reservations.Record) map[string]*reservations.Labels {
	labels := map[string]*reservations.Labels{}
	for _, record := range records {
		if r, ok := record.(*reservations.Labels); ok {
			labels[r.Commitment] = r
		}
	}
	return labels
}

// partOf returns the ID of the commitment that a record is a part of, or "".
func partOf(record reservations.Record) string {
	switch r := record.(type) {
	case *reservations.Shape:
		return r.Commitment
	case *reservations.Labels:
		return r.Commitment
	}
	return ""
}
