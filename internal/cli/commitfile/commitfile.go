// Package commitfile reads lists of commitments from the CSV and YAML files that people save.
//
// It accepts every spelling that has one meaning and guesses at none that has two. A file
// with any fault yields no rows, and an error that lists the faults by line.
package commitfile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/slotkeeper/slotkeeper/openapi"
)

const (
	// MaxBytes is the size of the largest file.
	MaxBytes = 4 << 20
	// MaxRows is the most commitments in a file, which the API applies as one batch.
	MaxRows = 5000

	maxFaults = 100
)

// File is what a file asks for.
type File struct {
	Rows []Row
	// Skipped are the rows that are not to be imported, each with the reason.
	Skipped []Remark
	// Doubtful are those of the skipped rows that may have been meant to count. Nothing may be ended for their lack.
	Doubtful Faults
}

// Row is one commitment. Its ID, group and zone may be empty.
type Row struct {
	openapi.NewCommitment
	Line int
	// ProjectName is set if the row has both an ID and a name for its project.
	ProjectName string
}

// Remark is something to say about a line, or about the whole file if Line is zero.
type Remark struct {
	Line int
	Text string
}

func (r Remark) String() string {
	if r.Line == 0 {
		return r.Text
	}
	return fmt.Sprintf("line %d: %s", r.Line, r.Text)
}

// Faults is the error for a file that cannot be imported.
type Faults []Remark

func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "\n")
}

// Read reads a file. The extension of name picks the format, or else the content does.
// Unless r fails, an error is of type Faults.
func Read(r io.Reader, name string) (File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return File{}, err
	}
	p := newParser()
	switch {
	case len(data) > MaxBytes:
		p.faultf(0, "the file is larger than %d MiB; split it", MaxBytes>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		p.faultf(0, "this is a workbook or an archive; save the sheet as CSV")
	default:
		p.parse(data, strings.ToLower(filepath.Ext(name)))
	}
	if len(p.faults) == 0 && len(p.Rows)+len(p.Skipped) == 0 {
		p.faultf(0, "the file has no commitments")
	}
	if len(p.faults) > 0 {
		return File{}, p.faults
	}
	return p.File, nil
}

type parser struct {
	File
	faults  Faults
	records int
	ids     map[string]int // The line that has each.
	filled  map[string]int // How many rows have each field.
	stopped bool
}

func newParser() *parser { return &parser{ids: map[string]int{}, filled: map[string]int{}} }

func (p *parser) parse(data []byte, extension string) {
	switch text, err := decode(data); {
	case err != nil:
		p.faultf(0, "%v; save the file in UTF-8", err)
	case strings.TrimSpace(text) == "":
	case strings.ContainsRune(text, 0):
		p.faultf(lineAt(text, strings.IndexByte(text, 0)), "there is a NUL byte, so this is not text in a known encoding; save it as CSV or YAML in UTF-8")
	case extension == ".yaml" || extension == ".yml" || extension == ".json":
		p.yaml(text)
	case extension != ".csv" && extension != ".tsv" && findHeader(text) == nil && looksLikeYAML.MatchString(text):
		p.yaml(text)
	default:
		p.csv(text)
	}
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func (p *parser) faultf(line int, format string, args ...any) {
	switch {
	case p.stopped:
	case len(p.faults) == maxFaults:
		p.faults, p.stopped = append(p.faults, Remark{Text: "there are more faults; fix these first"}), true
	default:
		p.faults = append(p.faults, Remark{line, fmt.Sprintf(format, args...)})
	}
}

// DerivedID returns the nth ID for a row that has none. It depends on the terms alone, so
// the same row gets the same ID however the file is sorted, spelled or saved.
func DerivedID(c openapi.NewCommitment, n int) string {
	terms := fmt.Appendf(nil, "%q %q %q %q %q %q %d %d %d %d %d", c.Project, c.Domain, c.Group, c.Flavor, c.Zone,
		c.Resource, c.Amount, c.Count, c.Start.UnixMilli(), c.End.UnixMilli(), n)
	sum := sha256.Sum256(append(terms, termsForID(c)...))
	return fmt.Sprintf("import-%x", sum[:8])
}
