package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func (s *shell) apply(code int, flags, rows string) result {
	s.t.Helper()
	s.stdin = "id,project,amount,end,ticket\n" + rows
	return s.run(code, "commitment apply - "+flags)
}

func TestApplySwapsOnAFullZone(t *testing.T) {
	s := newShell(t, 256)
	s.apply(0, "", "a,alpha,192 GiB,,T-1\nb,beta,64 GiB,,\n").says("+ a: project alpha;", "amount 192 GiB", "labels ticket=T-1", "2 created")
	s.Run(time.Second)
	revision := s.Engine().Store().Health().Revision
	s.apply(0, "--prune", "a,alpha,192 GiB,,T-1\nb,beta,64 GiB,,\n").says("0 created, 0 changed, 0 ended, 2 unchanged")
	s.stdin = s.ok("commitment list -f csv").out
	s.ok("commitment apply - --prune").says("2 unchanged")

	const swapped = "a,alpha,64 GiB,,T-2\nc,gamma,192 GiB,,\n"
	s.apply(exitNoRoom, "", swapped).says("nothing was applied", "line 3: not enough capacity")
	s.apply(0, "--prune --dry-run", swapped).says("~ a: amount 192 GiB -> 64 GiB; labels ticket=T-1 -> ticket=T-2", "+ c:", "- b: project beta", "Dry run")
	if now := s.Engine().Store().Health().Revision; now != revision {
		t.Errorf("%d changes were stored by repeats, a failure and a dry run", now-revision)
	}
	s.apply(0, "--prune", swapped).says("1 created, 1 changed, 1 ended")
	s.WantSlots("beta", nil)
	s.WantSlots("gamma", map[string]int64{"hv-1": 192})

	s.apply(0, "--prune", "a,alpha,64 GiB,,\nb,beta,64 GiB,,\n").says("~ a: labels ticket=T-2 -> -", "+ b:", "- c:")
	s.WantSlots("beta", map[string]int64{"hv-1": 64})
	s.apply(0, "", "a,gamma,64 GiB,,\n").says("~ a: project alpha -> gamma", "left alone without --prune: b")
	s.WantSlots("alpha", nil)
	s.ok("log").says("commitment.update a", "commitment.delete c")
}

func TestApplyPassesOverRowsThatHaveEnded(t *testing.T) {
	s := newShell(t, 256)
	const rows = "old,long-gone,1 TiB,2020-01-01,\nsoon,alpha,64 GiB,2027-01-04 10:00,\nb,beta,64 GiB,,\n"
	s.apply(0, "", rows).says("2 created", "Passed over 1 row")
	s.Skip(time.Hour)
	s.apply(0, "--prune", rows).says("0 created, 0 changed, 0 ended, 1 unchanged", "Passed over 2 rows")
	s.apply(0, "", "b,beta,64 GiB,2027-01-01,\n").says("- b:")
	s.WantSlots("beta", nil)
}

func TestApplyMovesAStart(t *testing.T) {
	s := newShell(t, 256)
	for _, step := range [][2]string{
		{"start: 2027-06-01", "status planned"}, {"start: 2027-06-01", "1 unchanged"},
		{"start: 2027-06-01, guaranteed: yes", "status planned -> guaranteed"}, {"start: 2027-06-01, guaranteed: yes", "1 unchanged"},
		{"start: 2027-06-01", "status guaranteed -> planned"}, {"start: now", "status planned -> confirmed"}, {"start: now", "1 unchanged"},
		{"start: 2026-01-01", "-> 2026-01-01"}, {"start: 2026-01-01", "1 unchanged"},
	} {
		s.stdin = "- {id: a, project: alpha, amount: 64 GiB, " + step[0] + "}\n"
		s.ok("commitment apply -").says(step[1])
		s.Run(time.Second)
	}
}

func TestPruningSparesLimesAndNeedsAGoodFile(t *testing.T) {
	s := newShell(t, 256)
	theirs := s.Commitment("beta", 64)
	theirs.Source = reservations.Limes
	s.Must(s.Change(theirs))
	s.apply(0, "--prune", "a,alpha,64 GiB,,\n").says("0 ended")
	s.apply(exitFailed, "--prune", theirs.ID+",beta,16 GiB,,\n").says("belongs to Limes")
	for rows, want := range map[string]string{
		"":                                  "has no commitments",
		"#a,alpha,64 GiB,,\n":               "has no row",
		"b,beta,\"64 GiB,,\n":               "a quote is not closed",
		"A,alpha,64 GiB,,\n":                `line 2: id: "A" is new, and the list lacks "a"`,
		",beta,64 GiB,,\n":                  "no row has an id",
		"b,beta,16 GiB,,\n,beta,64 GiB,,\n": "line 3: the id is missing",
		"x,y,1 GiB,2020-01-01,\nb,bta,64 GiB,,\n": `line 3: project: Keystone has no project "bta"`,
	} {
		s.apply(exitUsage, "--prune", rows).says(want)
	}
	s.run(exitUsage, "commitment apply missing.csv --prune")
	s.WantSlots("alpha", map[string]int64{"hv-1": 64})
	s.WantSlots("beta", map[string]int64{"hv-1": 64})
}

func TestPruningEndsNothingForARowThatWasMisread(t *testing.T) {
	s := newShell(t, 256)
	s.apply(0, "", "a,alpha,64 GiB,,\nz,beta,64 GiB,,\n")
	for file, want := range map[string]string{
		"a,alpha,64 GiB\nid,project,amount\nz,beta,64 GiB\n":                  "line 1: this commitment stands above the header on line 2",
		"ticket,id,project,amount\n#4711,a,alpha,64 GiB\nT-2,z,beta,64 GiB\n": `line 2: "#4711" may be a value`,
		"id,project,amount\n#REF!,alpha,64 GiB\nz,beta,64 GiB\n":              "line 2: #REF! is a spreadsheet's error",
	} {
		s.stdin = file
		s.run(exitUsage, "commitment apply - --prune").says(want)
	}
	s.WantSlots("alpha", map[string]int64{"hv-1": 64})
	s.stdin = "Plan,for,2027\nid,project,amount\n#a,alpha,64 GiB\nz,beta,64 GiB\n"
	s.ok("commitment apply - --prune").says("- a:")
}

func TestApplyWarnsOfAPlannedCommitmentThatWillNotFit(t *testing.T) {
	s := newShell(t, 256)
	s.stdin = "- {id: a, project: alpha, amount: 1 TiB, start: 2027-01-05}\n"
	s.ok("commitment apply - -f json").says(`"state": "degraded"`)
}

func TestUmlautsAsSpreadsheetsSaveThem(t *testing.T) {
	s := newShell(t, 256)
	project := s.Cloud.AddProject(simcloud.Project{Name: "Müller"})
	const sheet = "Übersicht für 2027;;;;\r\nID;Project;Amount;End;label:Größe\r\nerp;Müller;0,125 TiB;31.01.2035;Jörg, 5 €\r\n;;;;\r\n"
	s.stdin = "Id;Project;Amount;End;label:Gr\xf6\xdfe\r\nerp;M\xfcller;0,125 TiB;31.01.2035;J\xf6rg, 5 \x80\r\n" // Windows-1252.
	s.ok("commitment import -").says("1 created")
	if c := decoded[openapi.Commitment](s, "commitment show erp"); c.Project != project.ID || c.Amount != 128<<10 || (*c.Labels)["Größe"] != "Jörg, 5 €" {
		t.Errorf("imported %+v with the labels %v", c, c.Labels)
	}

	unicodeText, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(sheet, ";", "\t"))
	s.Must(err)
	for _, s.stdin = range []string{"\ufeff" + sheet, unicodeText, norm.NFD.String(sheet), s.ok("commitment list -f csv").out} {
		s.ok("commitment apply - --prune").says("0 created, 0 changed, 0 ended, 1 unchanged")
	}
}

func TestMarksOfDirectionInLabelsSurviveTheList(t *testing.T) {
	s := newShell(t, 256)
	s.ok("commitment create alpha 64GiB --label", "owner=\u05e6\u05d5\u05d5\u05ea\u200f 7")
	s.stdin = s.ok("commitment list -f csv").out
	s.ok("commitment apply -").says("0 changed, 0 ended, 1 unchanged")
}

func TestImportNamesWhatHasChangedAndRestoresItOnRequest(t *testing.T) {
	s, file := newShell(t, 512), filepath.Join(t.TempDir(), "backup.json")
	s.apply(0, "", "a,alpha,64 GiB,,T-1\nb,beta,64 GiB,,\nc,gamma,64 GiB,,\nd,gamma,16 GiB,,\n")
	s.ok("export " + file)
	s.ok("commitment delete a")
	s.ok("commitment set b --amount 128GiB")
	s.ok("commitment set c --label x=y")

	s.ok("import "+file).says("Commitments 0", "Unchanged 1", "Commitment a has changed since the backup", "here: deleted at",
		"here: beta: 128 GiB", "in the backup: beta: 64 GiB", "labelled x=y", "--restore ID")
	s.run(exitUsage, "import --restore typo "+file).says("no commitment", `"typo"`)
	s.ok("import --restore a --dry-run " + file)
	s.WantSlots("alpha", nil)
	s.ok("import --restore a "+file).says("Commitments 1", "Commitment a is restored", "Commitment b has changed")
	s.ok("commitment show a").says("State accepted", "ticket=T-1")
	s.WantSlots("beta", map[string]int64{"hv-1": 128})

	s.ok("import --restore-all " + file).says("Commitments 2")
	s.WantSlots("beta", map[string]int64{"hv-1": 64})
	s.ok("import " + file).says("Unchanged 4").lacks("has changed")
	s.ok("log").says("commitment.restore a")
}

func TestProjectInOtherLetterCaseIsFoundAndADomainIsNone(t *testing.T) {
	s := newShell(t, 256)
	domain := s.Cloud.AddDomain(simcloud.Domain{Name: "Acme"})
	web := s.Cloud.AddProject(simcloud.Project{Name: "Web", DomainID: domain.ID})
	s.Cloud.AddProject(simcloud.Project{Name: "webshop", DomainID: domain.ID})
	for _, typed := range []string{"web", "WEB --domain acme", strings.ToUpper(web.ID)} {
		if c := decoded[openapi.Commitment](s, "commitment create "+typed+" 16GiB"); c.Project != web.ID {
			t.Errorf("%s was taken for the project %s", typed, c.Project)
		}
		s.ok("commitment list --project " + typed).says("Web")
	}
	for _, line := range []string{"commitment create %s 16GiB", "commitment list --project %s", "fit --group 2101 --project %s", "report --project %s"} {
		s.run(exitUsage, strings.Replace(line, "%s", domain.ID, 1)).says("is the ID of a domain")
	}
}

func TestApplyRestoreAndReportKnowTerms(t *testing.T) {
	s, file := newShell(t, 256, 256), filepath.Join(t.TempDir(), "backup.json")
	s.ok("commitment create alpha --id spread --flavor c8_m32 --count 2 --exact --max-per-host 1")
	s.ok("commitment create alpha 128GiB --id capped --max-cores 16 --share-with-project beta")
	s.stdin = s.ok("commitment list -f csv").out
	s.ok("commitment apply - --prune").says("2 unchanged")
	s.ok("export " + file)

	s.ok("commitment set capped --max-cores 24")
	s.ok("commitment apply - --dry-run").says("~ capped: max cores 24 -> 16")
	s.ok("import " + file).says("Commitment capped has changed")
	s.ok("import --restore capped " + file)
	s.ok("commitment apply - --prune").says("2 unchanged")

	s.Boot("beta", "c4_m16")
	s.Run(40 * time.Second)
	s.ok("report --since 36s").says("exact=c8_m32 max_per_host=1 0.64 0.00", "1.28 0.16 1.12").lacks("beta")
}
