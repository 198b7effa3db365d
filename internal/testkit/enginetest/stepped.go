package enginetest

import (
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/redis/go-redis/v9"

	"github.com/slotkeeper/slotkeeper/cache"
	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// SteppedPolicy is the default one, with a PCI alias for the clouds that have such devices.
func SteppedPolicy() reservations.Policy {
	policy := reservations.DefaultPolicy()
	policy.PCIAliases = map[string]string{"gpu": "CUSTOM_PCI_GPU"}
	return policy
}

// NewStepped returns a silent replica with SteppedPolicy, for a program that steps the clock
// and calls Tick. It does one thing at a time and no real time-out comes near, so runs repeat exactly.
func NewStepped(name string, client redis.UniversalClient, cloud *simcloud.Cloud, clock clockwork.Clock, adjust ...func(*reservations.Policy)) (*engine.Engine, error) {
	policy := SteppedPolicy()
	for _, change := range adjust {
		change(&policy)
	}
	logger := slog.New(slog.DiscardHandler)
	credentials := novaclient.PasswordCredentials(simcloud.AuthURL, simcloud.ServiceUser, simcloud.ServicePassword, simcloud.ServiceProject)
	return engine.New(engine.Options{
		Store: cache.New(client, cache.Options{Policy: policy, Timeout: time.Minute, Clock: clock, Logger: logger}),
		Cloud: novaclient.New(credentials, novaclient.Options{Transport: cloud.Transport()}),
		Clock: clock, Logger: logger, Name: name, Concurrency: 1, RefreshTimeout: time.Minute,
	})
}
