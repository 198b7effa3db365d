package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag with a fixed set of values.
type choice struct {
	value   *string
	allowed []string
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

func choiceFlag(cmd *cobra.Command, value *string, name, usage string, allowed ...string) {
	cmd.Flags().Var(&choice{value, allowed}, name, usage+": "+strings.Join(allowed, ", "))
	completeWith(cmd, name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

// scope is the flags that name pools and hosts.
type scope struct{ project, domain, group, flavor, zone, host string }

// addFlags adds the named flags. A project brings its domain.
func (s *scope) addFlags(cmd *cobra.Command, names ...string) {
	flags := cmd.Flags()
	for _, name := range names {
		switch name {
		case "project":
			flags.StringVar(&s.project, name, "", "project, by `name` or ID")
			flags.StringVar(&s.domain, "domain", "", "the project's domain, if its `name` is ambiguous")
		case "group":
			flags.StringVar(&s.group, name, "", "flavor group's `name`")
		case "flavor":
			flags.StringVar(&s.flavor, name, "", "flavor, by `name` or ID")
		case "zone":
			flags.StringVar(&s.zone, name, "", "availability zone's `name`")
		case "host":
			flags.StringVar(&s.host, name, "", "host, by `name`, node name or provider ID")
		}
	}
}

func dryRunFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "dry-run", false, "give the same answer, and change nothing")
}
