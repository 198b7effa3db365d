package liquid

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/slotkeeper/slotkeeper/limes"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func FuzzDesiredStates(f *testing.F) {
	for _, entry := range []string{
		`{"uuid": "c", "newStatus": "confirmed", "amount": 2, "expiresAt": "2030-01-01T00:00:00Z"}`,
		`{"uuid": "c", "newStatus": null, "amount": 18446744073709551615, "expiresAt": "0001-01-01T00:00:00Z"}`,
	} {
		f.Add(`{"az": "a", "byProject": {"p": {"byResource": {"hw_version_1_ram": {"commitments": [` + entry + `]}}}}}`)
	}
	info := limes.ServiceInfo{Resources: map[string]limes.ResourceInfo{
		"hw_version_1_ram": DefaultConfig().declare(limes.Resource{Group: "1", Kind: limes.KindRAM}),
	}}
	f.Fuzz(func(t *testing.T, body string) {
		var req limes.ChangeRequest
		if json.Unmarshal([]byte(body), &req) != nil {
			return
		}
		states, err := desiredStates(info, req)
		if err != nil && !errors.Is(err, ErrInvalid) {
			t.Fatalf("error %v does not blame the request", err)
		}
		seen := map[string]bool{}
		for _, c := range states {
			if _, err := json.Marshal(c); err != nil || seen[c.ID] || c.Amount < 0 || c.Amount > reservations.MaxAmount || c.End.IsZero() {
				t.Fatalf("%+v cannot be stored: %v", c, err)
			}
			seen[c.ID] = true
		}
	})
}
