package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// timeToNotice is ample, on the stepped clock, for any change in the cloud to be read.
const timeToNotice = 2 * time.Minute

func TestCommitmentLife(t *testing.T) {
	s := newShell(t, 512)
	s.ok("commitment create alpha 256GiB --dry-run").says("Amount 256 GiB", "Dry run")
	s.WantSlots("alpha", nil)

	s.ok("commitment create alpha 128 GiB --id a --end 2028-01-01").says("Group 2101", "Zone az-a", "State accepted", "End 2028-01-01T00:00:00Z")
	s.ok("commitment create beta --flavor c16_m64 --count 2 --id b").says("Amount 128 GiB")
	s.ok("commitment create gamma --cores 16 --id c").says("Amount 16 cores")
	s.ok("commitment create gamma 1TiB --start 2027-06-01 --id d").says("State planned")
	s.WantSlots("alpha", map[string]int64{"hv-1": 128})
	s.run(exitNoRoom, "commitment create alpha 1TiB").says("would fit")
	s.ok("commitment list --project beta").says("b beta 2101 az-a 128 GiB").lacks("alpha")

	s.run(exitUsage, "commitment set a --amount 64cores").says("same resource")
	s.run(exitFailed, "commitment set a --amount 256GiB --revision 99").says("not 99")
	s.ok("commitment set a --amount 256GiB --no-end").says("Amount 256 GiB", "End -")
	s.WantSlots("alpha", map[string]int64{"hv-1": 256})

	s.run(exitNotFound, "commitment delete a typo")
	s.ok("commitment show a").says("State accepted")
	s.ok("commitment delete a b")
	s.WantSlots("alpha", nil)
	s.ok("commitment list --state ended").says("alpha", "beta").lacks("gamma")
	s.ok("log --project alpha --since 1h").says("commitment.create", "commitment.update", "commitment.delete").lacks("beta")
}

func TestZoneIsNeededWhereThereAreTwo(t *testing.T) {
	s := newShell(t, 256)
	s.AddHost("hv-b", "az-b", 256)
	s.Within(timeToNotice, "the zone is known", func() bool { return len(decoded[openapi.Status](s, "status").Zones) == 2 })
	s.run(exitUsage, "commitment create alpha 64GiB").says("name a zone; this cloud has az-a, az-b")
	s.stdin = "project,amount,zone\nalpha,64 GiB,az-a\nbeta,64 GiB,\n"
	s.run(exitUsage, "commitment import -").says("line 3: name a zone")
}

func TestImportTwiceDoesNotDouble(t *testing.T) {
	s := newShell(t, 512)
	s.stdin = "\ufeffPlan\r\n\r\nProject;Amount\r\nalpha;64 GiB\r\nalpha;64 GiB\r\nbeta;0,25 TiB\r\n"
	s.ok("commitment import - --dry-run").says("3 would be created")
	s.WantSlots("alpha", nil)
	s.ok("commitment import -").says("3 created, 0 already there")
	s.Run(time.Second)
	s.ok("commitment import -").says("0 created, 3 already there")

	s.stdin = "- {project: beta, amount: 256GiB, zone: az-a}\n- {project: alpha, amount: 64GiB}\n"
	s.ok("commitment import -").says("0 created, 2 already there")
	s.WantSlots("alpha", map[string]int64{"hv-1": 128})

	s.ok("commitment delete " + decoded[[]openapi.Commitment](s, "commitment list --project beta")[0].ID)
	s.ok("commitment import -").says("1 created, 1 already there")
	s.ok("commitment import -").says("0 created, 2 already there")

	s.stdin = "project,amount\nbeta,128 GiB\n"
	s.ok("commitment import -").says("Line 2 adds to what its pool has outside this file", "(256 GiB)")
}

func TestImportIsWholeOrNothingAndNamesRows(t *testing.T) {
	s := newShell(t, 256)
	s.stdin = "Title\nproject,amount,zone\nalpha,64 GiB,az-a\n\nnobody,64 GiB,az-a\nbeta,64 GiB,az-x\ngamma,1 TiB,az-a\n"
	s.run(exitUsage, "commitment import -").says(`line 5: project: Keystone has no project "nobody" line 6: zone: no host is in a zone "az-x"`, "line 7: not enough capacity").lacks("items[")
	s.stdin = "project,amount\nalpha,128 GiB\nbeta,256 GiB\n"
	s.run(exitNoRoom, "commitment import -").says("line 3: not enough capacity", "128 GiB would fit", "the free room is 128 GiB", "count the batch's other items")
	s.stdin = "project,amount\nalpha,64 GiB\nbeta,64 GB\n"
	s.run(exitUsage, "commitment import -").says("line 3", "64GiB")
	s.stdin = "project,project_id,amount\nbeta,alpha,64 GiB\n"
	s.run(exitUsage, "commitment import -").says(`line 2: project_id alpha is that of "alpha", not of "beta"`)
	if got := s.ok("commitment list --ended -f json").out; got != "[]\n" {
		t.Errorf("commitments = %s, want none", got)
	}
}

func TestImportOfWhatASpreadsheetSaved(t *testing.T) {
	s := newShell(t, 2048)
	s.stdin = "project,group,RAM (GiB)\nalpha,2101,1536\n"
	s.ok("commitment import -").says("1 created")
	s.stdin = "project,group,RAM (GiB)\nalpha,2101.0,1.536E+03\nTotal,,1\u00a0536\n"
	s.ok("commitment import -").says("0 created, 1 already there", "line 3: it is a row of totals")

	s.stdin = "project,RAM (GiB)\n1.23E+31,64\nTotal,64\n"
	s.run(exitUsage, "commitment import -").says(`"1.23E+31" looks like a name that a spreadsheet took for a number`, `"Total" looks like a row of totals`)
}

func TestListedCSVImportsAgain(t *testing.T) {
	project := simcloud.Project{ID: "p1", Name: `=HYPERLINK("x");+1`}
	s := newShell(t, 1024)
	s.Cloud.AddProject(project)
	s.Skip(1234 * time.Millisecond)
	s.ok("commitment create p1 65537MiB --end 2028-01-01T10:00:00+01:00")
	s.ok("commitment create beta 16cores --start 2027-06-01 --guaranteed")
	s.ok("commitment create alpha 64GiB --id gone")
	s.ok("commitment delete gone")
	ofLimes := s.Commitment("gamma", 64)
	ofLimes.Source = reservations.Limes
	s.Must(s.Change(ofLimes))

	want := s.ok("commitment list --source local -f csv").says(`"'=HYPERLINK(""x"");'+1"`).out
	s.stdin = s.ok("commitment list --ended -f csv").out
	s.ok("commitment import -").says("0 created, 2 already there", "it belongs to Limes", "it is deleted")

	other := newShell(t, 1024)
	other.Cloud.AddProject(project)
	other.Skip(2 * time.Second)
	other.stdin = s.stdin
	other.ok("commitment import -").says("2 created")
	terms := func(list string) []string {
		return mapped(strings.Split(list, "\n"), func(line string) string { return line[:max(0, strings.LastIndex(line, ","))] }) // Without the revision.
	}
	if got := other.ok("commitment list -f csv").out; fmt.Sprint(terms(got)) != fmt.Sprint(terms(want)) {
		t.Errorf("imported\n%s\nwant\n%s", got, want)
	}
}

func TestListsFollowPages(t *testing.T) {
	s := newShell(t, 64)
	s.stdin = "project,amount,start\n" + strings.Repeat("alpha,16 GiB,2030-01-01\n", pageSize+2)
	s.ok("commitment import -")
	for line, want := range map[string]int{"commitment list": pageSize + 2, "commitment list --limit 1001": 1001, "commitment list --limit 2": 2} {
		ids := map[string]bool{}
		for _, c := range decoded[[]openapi.Commitment](s, line) {
			ids[c.ID] = true
		}
		if len(ids) != want {
			t.Errorf("%s: %d commitments, want %d", line, len(ids), want)
		}
	}
	s.ok("commitment list --limit 2").says("Stopped after 2")
}
