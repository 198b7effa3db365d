package commitfile

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/slotkeeper/slotkeeper/openapi"
)

type terms = openapi.NewCommitment

func day(year int, month time.Month, d int) time.Time {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC)
}

var sampleTerms = []terms{
	{Project: "alpha", Zone: "az-a", Group: "2101", Resource: "ram", Amount: 1 << 20, Start: day(2027, 1, 2), End: day(2028, 1, 31)},
	{Project: "Müller", Zone: "az-b", Flavor: "c16_m64", Resource: "ram", Count: 4, Start: day(2027, 3, 1).Add(510 * time.Minute), End: day(2029, 3, 1), Guaranteed: true},
	{Project: "gamma", Zone: "az-a", Group: "2101", Resource: "cores", Amount: 64},
	{Project: "beta", Zone: "az-a", Group: "2101", Resource: "ram", Amount: 1536 << 10, Start: day(2027, 11, 25)},
}

func sample(t testing.TB, extension string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/commitments." + extension)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func wantTerms(t *testing.T, name, text string, want ...terms) File {
	t.Helper()
	file, err := Read(strings.NewReader(text), name)
	for i := range file.Rows {
		file.Rows[i].Labels = nil // The samples' comments are not terms.
	}
	if err != nil || !slices.EqualFunc(file.Rows, want, func(row Row, want terms) bool { return row.NewCommitment == want }) {
		t.Errorf("Read(%q, %.200q)\n got %+v, %v\nwant %+v", name, text, file.Rows, err, want)
	}
	return file
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	encode := func(e encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, err := e.NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	ways := map[string]func(string) string{
		"as it is": replace(), "CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "blank lines": replace("\n", "\n\n"),
		"BOM": encode(unicode.UTF8BOM), "Windows-1252": encode(charmap.Windows1252),
		"UTF-16LE": encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), "UTF-16BE": encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"NFD":          norm.NFD.String,
		"other titles": replace("project", "Project Name", "zone", "Availability-Zone", "amount", "AMOUNT", "end", "End date (UTC)"),
	}
	csvWays := map[string]func(string) string{
		"semicolons": replace(",", ";", "1.5", "1,5"), "tabs": replace(",", "\t"), "spaces": replace(`,"`, `, "`, `",`, `",`, ",", " , "),
		"sep=":       func(text string) string { return "sep=~\n" + strings.ReplaceAll(text, ",", "~") },
		"titles":     func(text string) string { return "Project, zone and \"size\n,,,\nQ1;2027\n\n" + text + ",,,\n" },
		"two pasted": func(text string) string { return text + text[:strings.Index(text, "\n")] },
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			for _, extension := range []string{"csv", "yaml"} {
				wantTerms(t, "a."+extension, way(sample(t, extension)), sampleTerms...)
				wantTerms(t, "-", way(sample(t, extension)), sampleTerms...)
			}
		})
	}
	for name, way := range csvWays {
		t.Run(name, func(t *testing.T) { wantTerms(t, "a.csv", way(sample(t, "csv")), sampleTerms...) })
	}
}

func TestUnitsAndShapes(t *testing.T) {
	ram, cores := terms{Project: "a", Resource: "ram", Amount: 64 << 10}, terms{Project: "a", Resource: "cores", Amount: 64}
	for text, want := range map[string]terms{
		"project,RAM (GiB)\na,64":                            ram,
		"project,\"Memory\nin MiB\"\na,65536":                ram,
		"project,amount,unit\na,64,GiB":                      ram,
		",project,size,_cost\n0,a,64gib,12":                  ram,
		"project,vCPUs\na,64.0":                              cores,
		"project,ram,cores\na,,64":                           cores,
		"project,amount,resource\na,64,Cores":                cores,
		"project: a\namount: 64 GiB":                         ram,
		"---\n- {project: a, cores: 64, end: never}\n---":    cores,
		`[{"project": "a", "amount": "64GiB", "end": null}]`: ram,
		"base: &b {project: a, cores: 1, zone: x}\ncommitments:\n- {<<: *b, cores: 64, zone: ~}": cores,
		"project,amount\n'=a;'+b,64 GiB":           {Project: "=a;+b", Resource: "ram", Amount: 64 << 10},
		"- {project: 007, group: 1.10, cores: 64}": {Project: "007", Group: "1.10", Resource: "cores", Amount: 64},
	} {
		wantTerms(t, "-", text, want)
	}
}

func TestRowsThatMustNotBeImportedAreSkippedAloud(t *testing.T) {
	file := wantTerms(t, "a.csv", "project,cores,source,status\na,1,limes,confirmed\nb,2,local,deleted\n#c,3\nd,4,local,guaranteed\n",
		terms{Project: "d", Resource: "cores", Amount: 4, Guaranteed: true})
	if want := []Remark{{2, "it belongs to Limes"}, {3, "it is deleted"}, {4, "it starts with #"}}; !slices.Equal(file.Skipped, want) {
		t.Errorf("skipped %v, want %v", file.Skipped, want)
	}
}

func TestNumbersAsSpreadsheetsFormatThem(t *testing.T) {
	for _, number := range []string{
		"1536.0", "1536,00", "1.536E+03", "1,5360e+03", "1\u00a0536", "1\u202f536,0", "1 536", "1'536", "1,536.00", "1.536,00", "1536\u00a0",
	} {
		wantTerms(t, "a.csv", "project;RAM (GiB);cores;flavor;count\n"+strings.ReplaceAll("a;N\na;N\u00a0GiB\na;;N\na;;;f;N", "N", number),
			terms{Project: "a", Resource: "ram", Amount: 1536 << 10}, terms{Project: "a", Resource: "ram", Amount: 1536 << 10},
			terms{Project: "a", Resource: "cores", Amount: 1536}, terms{Project: "a", Resource: "ram", Flavor: "f", Count: 1536})
	}
	for text, want := range map[string]int64{"1,048,576 MiB": 1 << 20, "0,125 TiB": 128 << 10, "2.50E-01 TiB": 256 << 10, "1,536 GiB": 0, "1.536 GiB": 0, "15 36 GiB": 0, "1E+03 GiB": 0} {
		if _, got, err := ParseAmount(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("ParseAmount(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestBeforeFormatting(t *testing.T) {
	for name, want := range map[string]string{
		"2101.0": "2101", "2101,00": "2101", "2,101": "2101", "2.101": "2101", "2\u00a0101": "2101", "2.101E+03": "2101",
		"2.10E+03": "2.10E+03", "1.10": "1.10", "v2.0": "v2.0", "": "",
	} {
		if got := BeforeFormatting(name); got != want {
			t.Errorf("BeforeFormatting(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestTotalsAreSkippedUnlessTheyCouldBeAProject(t *testing.T) {
	a := terms{Project: "a", Zone: "z", Resource: "cores", Amount: 4}
	for _, text := range []string{"project,zone,cores\na,z,4\nTotal,,4", "project,zone,cores\na,z,4\na Total,,=SUM(C2)", "note,project,zone,cores\n,a,z,4\nGrand total:,,,4"} {
		if file := wantTerms(t, "a.csv", text, a); !slices.Equal(file.Skipped, []Remark{{3, "it is a row of totals"}}) {
			t.Errorf("%q: skipped %v", text, file.Skipped)
		}
	}
	wantTerms(t, "a.csv", "project,zone,cores\na,z,4\nTotal,z,4", a, terms{Project: "Total", Zone: "z", Resource: "cores", Amount: 4})
	a.Group = "2101"
	wantTerms(t, "a.csv", "project,zone,group,cores\na,z,2101,4\na,z,2101,4\nTotal,,4202,8", a, a)
	wantTerms(t, "a.csv", "project,zone,group,cores\na,z,2101,4\nTotal,,2101,4", a, terms{Project: "Total", Group: "2101", Resource: "cores", Amount: 4})
	wantTerms(t, "a.csv", "project,cores\nTotal,4", terms{Project: "Total", Resource: "cores", Amount: 4})
}

func TestTotalsMayAddUpCaps(t *testing.T) {
	file, err := Read(strings.NewReader("project,zone,amount,max_cores\na,z,64 GiB,8\nb,z,64 GiB,8\nTotal,,,16"), "a.csv")
	if err != nil || len(file.Rows) != 2 || !slices.Equal(file.Skipped, []Remark{{4, "it is a row of totals"}}) {
		t.Errorf("read %+v, %v", file, err)
	}
}

func TestFaultyAmountIsNotBlamedOnItsCap(t *testing.T) {
	if _, err := Read(strings.NewReader("project,amount,max_cores\na,much,8"), "a.csv"); err == nil || strings.Contains(err.Error(), "cap") {
		t.Errorf("the error is %v, want one about the amount alone", err)
	}
}

func TestFaultsNameLineValueAndFix(t *testing.T) {
	for text, want := range map[string][]string{
		"Title\n\nproject;amount;end\na;1.234 TiB;\n\nb;256 GB;01/02/2027\n;64;46388\n": {
			`line 4: amount: size "1.234 TiB" is ambiguous`, `line 6: amount: size "256 GB" is ambiguous`,
			`line 6: end: "01/02/2027" is ambiguous; write 2027-01-02 or 2027-02-01`,
			`line 7: amount: size "64" has no unit`, "format the column as YYYY-MM-DD", "line 7: the project is missing",
		},
		"project,amount,ned\na,1 GiB,2027-01-01":               {`line 1: column "ned" is not known`},
		"project,amount\na,1,5 TiB":                            {`line 2: "5 TiB" is in column 3, which has no header`},
		"project,amount\n\"a,1 GiB\nb,2 GiB":                   {"line 2: a quote is not closed"},
		"project,RAM (GiB)\na,n/a\n```":                        {`line 2: RAM (GiB): "n/a" does not begin with a number`, "line 3: the row of \"```\" has no amount"},
		"project,RAM (GB)\na,64":                               {"write 64GiB"},
		"project,RAM (GiB),unit\na,64,TiB":                     {`does not go with the unit "gib"`},
		"project,ram\na,64 cores":                              {"cores are given where RAM is expected"},
		"project,ram,size\na,64 GiB,16 GiB":                    {"both give the amount"},
		"project;cores\na;1.024":                               {`"1.024" is ambiguous; write a whole number without separators, such as 1024`},
		"project,count\na,4\nTotal,4":                          {`line 2: the count "4" needs a flavor`, `line 3: "Total" looks like a row of totals`},
		"project,flavor,count,amount\na,f,4,1 GiB":             {"keep one"},
		"id,project,cores\nx,a,1\nx,b,0\nx y,c,1":              {`line 3: cores: "0" is not a whole number`, `line 3: id: "x" is on line 2 too`, `line 4: id: "x y" is not an ID`},
		"project,cores,start,end\na,1,2028-01-01,2027-01-01":   {"is not after the start"},
		"project,cores\na\x1b[2J,1":                            {`line 2: project: "a\x1b[2J" is not one line`},
		"project,cores\na\x00,1":                               {"line 2: there is a NUL byte"},
		"a,1 GiB":                                              {"no header"},
		"project,amount\n":                                     {"the file has no commitments"},
		"":                                                     {"the file has no commitments"},
		"PK\x03\x04":                                           {"save the sheet as CSV"},
		"- project: a\n  cores: 1\n  cores: 2\n- b":            {`line 3: this is not valid YAML: mapping key "cores" already defined at line 2`, "line 4: expected a commitment"},
		"- {project: [a], cores: 1}":                           {"expected one value", "the project is missing"},
		"zone: a\ncommitments: [{project: a, cores: 1}]":       {`line 1: "zone" has no effect`},
		"commitments:\n\t- project: a":                         {"not valid YAML", "line 2: a tab"},
		"- &a {<<: *a}":                                        {"line 1: this is not valid YAML: merge-key: cyclic"},
		"- project: a\n  amount: '1 GiB\n- project: b\n":       {"quoted scalar that begins on line 2"},
		"- project: a\n  ram: 2 GiB\n  ned:\n  amount: 1 GiB":  {`line 3: key "ned" is not known`, `line 4: ram "2 GiB" and amount "1 GiB" both give`},
		strings.Repeat("project: a\n", maxKeys+1):              {"line 1: there are more than 200 keys"},
		"p\x00r\x00o\x00":                                      {"save it as CSV or YAML in UTF-8"},
		"project,RAM (GiB)\na,1.54E+03":                        {`line 2: RAM (GiB): "1.54E+03" may have been rounded`},
		"project,cores\n" + strings.Repeat("a,1\n", MaxRows+9): {"line 5002: the file has more than 5000 commitments"},
		strings.Repeat(" ", MaxBytes+1):                        {"larger than 4 MiB"},
	} {
		file, err := Read(strings.NewReader(text), "-")
		faults, _ := errors.AsType[Faults](err)
		if len(file.Rows) > 0 || !slices.EqualFunc(faults, want, func(f Remark, part string) bool { return strings.Contains(f.String(), part) }) {
			t.Errorf("Read(%.100q) = %d rows and\n%v\nwant faults with %q", text, len(file.Rows), err, want)
		}
	}
}

func TestFaultsAreBounded(t *testing.T) {
	_, err := Read(strings.NewReader("project,cores\n"+strings.Repeat("a,x\n", 1000)), "-")
	if faults, _ := errors.AsType[Faults](err); len(faults) != maxFaults+1 || !strings.Contains(faults[maxFaults].Text, "more faults") {
		t.Errorf("got %d faults, want %d and a last word", len(faults), maxFaults)
	}
}

var times = map[string]string{
	"2027-01-02": "2027-01-02T00:00:00Z", "2027/1/2": "2027-01-02T00:00:00Z", "02.01.2027": "2027-01-02T00:00:00Z",
	"31/01/2027": "2027-01-31T00:00:00Z", "1/31/2027 6:30 pm": "2027-01-31T18:30:00Z", "03/03/2027": "2027-03-03T00:00:00Z",
	"2 Oct 2027 8:00": "2027-10-02T08:00:00Z", "August 2, 2027": "2027-08-02T00:00:00Z", "2027-01-02 18:00 UTC": "2027-01-02T18:00:00Z",
	"2027-01-02t18:00:00.25z": "2027-01-02T18:00:00.25Z", "2027-01-02T00:30:00+01:00": "2027-01-01T23:30:00Z", "2027-01-02 00:00:00 -0500": "2027-01-02T05:00:00Z",
	"01/02/2027": "", "01-02-2027 10:00": "", "1/2/27": "", "2027-02-30": "", "2027-01-02 18:00 CST": "", "2027-01": "", "0001-01-01": "", "2027-01-02 25:00": "",
}

func TestParseTime(t *testing.T) {
	for text, want := range times {
		if got, err := ParseTime(text); (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
			t.Errorf("ParseTime(%q) = %v, %v; want %q", text, got, err, want)
		}
	}
}

// Were these to change, a new release would double what an old one has imported.
func TestDerivedIDsAreFrozen(t *testing.T) {
	if got, want := DerivedID(sampleTerms[0], 0)+" "+DerivedID(sampleTerms[0], 1), "import-6739ef0c3f87ade9 import-233aa447168222ae"; got != want {
		t.Errorf("IDs = %s, want %s", got, want)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{sample(f, "csv"), sample(f, "yaml"), "sep=;\nproject;cores\na;1", "\xff\xfep\x00", "- &a {<<: [*a, *a]}"} {
		f.Add(seed, "-")
		f.Add(seed, "a.yaml")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		file, err := Read(strings.NewReader(text), name)
		if faults, _ := errors.AsType[Faults](err); (len(faults) > 0) == (len(file.Rows)+len(file.Skipped) > 0) || len(faults) > maxFaults+1 {
			t.Fatalf("got %+v and %v, want either rows or faults", file, err)
		}
		for _, row := range file.Rows {
			if row.Line < 1 || row.Project == "" || (row.Amount > 0) == (row.Count > 0) || !row.Resource.Valid() || !row.End.IsZero() && !row.End.After(row.Start) {
				t.Errorf("accepted %+v", row)
			}
		}
	})
}

func FuzzParseAmount(f *testing.F) {
	for _, seed := range []string{"256GiB", "1,5 TiB", "1.234 TiB", "64 cores", "-1 vCPU", "0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		resource, amount, err := ParseAmount(text)
		if err != nil {
			return
		}
		if r, n, err := ParseAmount(FormatAmount(resource, amount)); amount <= 0 || r != resource || n != amount {
			t.Errorf("%q is %d %s, and comes back as %d %s, %v", text, amount, resource, n, r, err)
		}
	})
}

func FuzzParseTime(f *testing.F) {
	for seed := range times {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := ParseTime(text); err == nil {
			if again, err := ParseTime(at.Format(time.RFC3339Nano)); at.IsZero() || !again.Equal(at) {
				t.Errorf("%q is %v, and comes back as %v, %v", text, at, again, err)
			}
		}
	})
}
