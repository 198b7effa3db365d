package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/openapi"
)

// Scripts rely on these numbers; docs/cli.md lists them.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNotFound    = 3
	exitNoRoom      = 4
	exitUnavailable = 5
	exitAuth        = 6
	exitUnhealthy   = 7
)

// failure is an error with an exit code, and a message that is safe to print.
type failure struct {
	code    int
	cause   error
	more    []string        // Further lines: single faults, or what to do.
	problem openapi.Problem // What the service answered, if it did.
}

func failf(code int, format string, args ...any) *failure {
	return &failure{code: code, cause: fmt.Errorf(format, args...)}
}

func (f *failure) with(lines ...string) *failure {
	f.more = append(f.more, lines...)
	return f
}

func (f *failure) Error() string {
	return strings.Join(mapped(append([]string{f.cause.Error()}, f.more...), inert), "\n  ")
}

func (f *failure) Unwrap() error { return f.cause }

func usageOf(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return failf(exitUsage, "%w", err).with("Usage: "+cmd.UseLine(), "See "+cmd.CommandPath()+" --help.")
}

// ExitCode returns the exit status for the error of any command: 0 for nil, 2 for bad
// usage or input, 3 for not found, 4 for no room, 5 when the service is unavailable,
// 6 for missing rights, 7 when a check finds trouble, and 1 for the rest.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return f.code
	}
	// Cobra's own errors on the root command have no type.
	for _, prefix := range []string{"unknown command ", "unknown flag", "unknown shorthand flag", "flag needs an argument", "invalid argument ", "bad flag syntax"} {
		if strings.HasPrefix(err.Error(), prefix) {
			return exitUsage
		}
	}
	return exitFailed
}
