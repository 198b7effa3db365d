package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/internal/cli"
)

// badInput is a fault in flags or settings, which trying again does not mend.
type badInput struct{ error }

func usage(cmd *cobra.Command, err error) error {
	return badInput{fmt.Errorf("%w\n  See %s --help", err, cmd.CommandPath())}
}

func exitCode(err error) int {
	if _, bad := errors.AsType[badInput](err); bad {
		return 2
	}
	return cli.ExitCode(err)
}
