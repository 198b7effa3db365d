package cli

import (
	"github.com/spf13/pflag"

	"github.com/slotkeeper/slotkeeper/openapi"
)

// Connect declares the flags that say where the service is, for a command outside this
// package. It returns what makes the client once they are parsed.
func Connect(flags *pflag.FlagSet) func() (*openapi.Client, error) {
	c := &connection{}
	c.addFlags(flags)
	return c.client
}

// Unhealthy gives an error the exit status of a check that has found trouble.
func Unhealthy(err error) error { return failf(exitUnhealthy, "%w", err) }

// BadInput gives an error the exit status of bad usage.
func BadInput(err error) error { return failf(exitUsage, "%w", err) }
