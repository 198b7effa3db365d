package config

import (
	"strings"
	"testing"

	"github.com/slotkeeper/slotkeeper/reservations"
)

func groupWithCap(limit string) string {
	return "groups:\n  - name: web\n    default_cap: " + limit + "\n"
}

func TestDefaultCapReachesThePolicy(t *testing.T) {
	for limit, want := range map[string]reservations.Cap{
		"{cores_per_gib: 0.25, disk_gb_per_gib: 8}": {Cores: 0.25, DiskGB: 8, LimitsDisk: true, PerGiB: true},
		"{cores_per_gib: 1}":                        {Cores: 1, PerGiB: true},
		"{disk_gb_per_gib: 0}":                      {LimitsDisk: true, PerGiB: true},
		"{}":                                        {},
	} {
		c := mustLoad(t, groupWithCap(limit)+"liquid: {default_caps: true}")
		policy := c.Policy()
		if got := policy.DefaultCap("web"); got != want || !policy.CapLimes || !policy.DefaultCap("other").IsZero() {
			t.Errorf("%s gives %+v, and CapLimes %t; want %+v", limit, got, policy.CapLimes, want)
		}
	}
}

func TestBadDefaultCapIsNamed(t *testing.T) {
	for limit, key := range map[string]string{
		"{cores_per_gib: 0}":    "default_cap.cores_per_gib",
		"{cores_per_gib: .nan}": "default_cap.cores_per_gib",
		"{cores_per_gib: many}": "default_cap.cores_per_gib",
		"{disk_gb_per_gib: -1}": "default_cap.disk_gb_per_gib",
		"{cores: 4}":            "default_cap.cores",
		"4":                     "default_cap",
	} {
		if _, err := load(t, groupWithCap(limit)); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v, want an error that names %s", limit, err, key)
		}
	}
}
