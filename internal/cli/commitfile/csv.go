package commitfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxTitleLines  = 100
	maxHeaderBytes = 16 << 10
)

// header is the row that names the columns.
type header struct {
	line, offset int
	separator    rune
	titles       []string
}

func newReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t' && separator != ' '
	return r
}

// findHeader takes the first row that names a project and an amount or count. It tries each
// line on its own, so that nothing in a title above, such as a lone quote, can matter.
func findHeader(text string) *header {
	separators := []rune{',', ';', '\t', '|'}
	h := header{}
	for line := range strings.Lines(text) {
		if h.line++; h.line > maxTitleLines {
			break
		}
		if named, ok := strings.CutPrefix(strings.TrimLeft(line, `"`), "sep="); ok {
			separator, _ := utf8.DecodeRuneInString(named)
			separators = []rune{separator, ',', ';', '\t', '|'}
		}
		for _, h.separator = range separators {
			titles, err := newReader(text[h.offset:min(len(text), h.offset+maxHeaderBytes)], h.separator).Read()
			if err == nil && line != "\n" && isHeader(titles) {
				h.titles = titles
				return &h
			}
		}
		h.offset += len(line)
	}
	return nil
}

func isHeader(titles []string) bool {
	has := map[string]bool{}
	for _, title := range titles {
		c, _ := columnOf(title)
		has[c.field] = true
	}
	return (has["project"] || has["project_id"]) && (has["amount"] || has["count"])
}

func (p *parser) csv(text string) {
	h := findHeader(text)
	if h == nil {
		p.faultf(0, "no header in the first %d lines; add a row that names the project and its amount or count, such as: project,zone,group,amount", maxTitleLines)
		return
	}
	columns := make([]column, len(h.titles))
	for i, title := range h.titles {
		var err error
		if columns[i], err = columnOf(title); err != nil && trim(title) != "" {
			p.faultf(h.line, "column %v", err)
		}
	}

	p.refuseRowsAbove(h, columns, text[:h.offset])

	r := newReader(text[h.offset:], h.separator)
	for !p.stopped {
		values, err := r.Read()
		if errors.Is(err, io.EOF) {
			return
		} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			p.faultf(h.line-1+syntax.StartLine, `a quote is not closed, or stands inside a value; put the whole value in quotes and write "" for each quote in it`)
			continue
		}
		line, _ := r.FieldPos(0)
		p.csvRow(h, h.line-1+line, columns, values)
	}
}

// refuseRowsAbove finds commitments among the title rows, where sorting a file with its header puts them.
func (p *parser) refuseRowsAbove(h *header, columns []column, above string) {
	for i, line := range strings.Split(above, "\n") {
		values, err := newReader(line, h.separator).Read()
		if err != nil || totalLabel.MatchString(trim(values[0])) {
			continue
		}
		trial := newParser()
		if trial.csvRow(h, i+1, columns, values); len(trial.Rows) > 0 && len(trial.faults) == 0 {
			p.faultf(i+1, "this commitment stands above the header on line %d; move the header to the top", h.line)
		}
	}
}

// doubtComment notes a row whose # may be part of its first value: a ticket such as #4711, or a formula's #N/A.
func (p *parser) doubtComment(line int, columns []column, values []string) {
	switch first := trim(values[0]); {
	case formulaError.MatchString(first):
		p.Doubtful = append(p.Doubtful, Remark{line, fmt.Sprintf("%s is a spreadsheet's error; mend the formula, or remove the row", first)})
	case len(values) == len(columns) && (columns[0].isLabel() || columns[0].field == ""):
		text := fmt.Sprintf("%.40q may be a value, or may comment the row out; make id the first column, or remove the row", first)
		p.Doubtful = append(p.Doubtful, Remark{line, text})
	}
}

func (p *parser) csvRow(h *header, line int, columns []column, values []string) {
	same := func(a, b string) bool { return strings.EqualFold(trim(a), trim(b)) }
	switch {
	case trim(strings.Join(values, "")) == "" || slices.EqualFunc(values, h.titles, same):
		return
	case strings.HasPrefix(trim(values[0]), "#"):
		if len(values) > 1 && trim(strings.Join(values[1:], "")) != "" && len(p.Skipped) < MaxRows {
			p.Skipped = append(p.Skipped, Remark{line, "it starts with #"})
			p.doubtComment(line, columns, values)
		}
		return
	}
	var cells []cell
	for i, value := range values {
		switch value = trim(value); {
		case value == "":
		case i >= len(columns) || i > 0 && columns[i].title == "": // An untitled first column numbers the rows.
			p.faultf(line, "%.40q is in column %d, which has no header; name the column, or put a value that contains %q in quotes", value, i+1, h.separator)
			return
		default:
			cells = append(cells, cell{columns[i], line, unguarded(value)})
		}
	}
	p.record(line, cells)
}

// unguarded takes off the apostrophes that keep a spreadsheet from running text as a formula.
func unguarded(value string) string {
	parts := strings.Split(value, ";")
	for i, part := range parts {
		parts[i] = strings.TrimPrefix(part, "'")
	}
	return strings.Join(parts, ";")
}
