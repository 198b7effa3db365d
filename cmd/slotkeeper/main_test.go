package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slotkeeper/slotkeeper/internal/cli"
)

func TestCommandLine(t *testing.T) {
	for _, c := range []struct {
		args, want string
		code       int
	}{
		{"version", "store format 1", 0},
		{"--help", "commitment", 0},
		{"completion bash", "__start_slotkeeper", 0},
		{"serv", "serve", 2},
		{"serve --lisen x", "slotkeeper serve --help", 2},
		{"serve --no-auth --listen :0", "loopback", 2},
		{"demo --hosts many", "--hosts", 2},
		{"demo --listen :0", "loopback", 1},
	} {
		var out strings.Builder
		cmd := root()
		cmd.SetOut(&out)
		cmd.SetArgs(strings.Fields(c.args))
		err := cmd.ExecuteContext(t.Context())
		if said := fmt.Sprint(out.String(), err); cli.ExitCode(err) != c.code || !strings.Contains(said, c.want) {
			t.Errorf("slotkeeper %s: exit %d, %.300s; want %d with %q", c.args, cli.ExitCode(err), said, c.code, c.want)
		}
	}
}
