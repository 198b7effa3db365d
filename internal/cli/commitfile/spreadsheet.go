package commitfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// This file undoes what a spreadsheet does to a plan: it formats numbers, and adds totals.

var (
	exponent = regexp.MustCompile(`^[1-9](?:[.,]([0-9]{1,20}))?[eE]([+-][0-9]{1,2})$`)
	// Each form of thousands has one reading. A single comma or point, as in 1,536, has two.
	thousands = []*regexp.Regexp{
		regexp.MustCompile(`^([1-9][0-9]{0,2}(?:[\p{Zs}'’][0-9]{3})+)(?:[.,]([0-9]+))?$`),
		regexp.MustCompile(`^([1-9][0-9]{0,2}(?:,[0-9]{3})+)\.([0-9]+)$`),
		regexp.MustCompile(`^([1-9][0-9]{0,2}(?:\.[0-9]{3})+),([0-9]+)$`),
		regexp.MustCompile(`^([1-9][0-9]{0,2}(?:(?:,[0-9]{3}){2,}|(?:\.[0-9]{3}){2,}))()$`),
	}
	// Exactly three digits after a comma may be thousands, unless a zero stands before it.
	decimalComma = regexp.MustCompile(`^(0,[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,}))$`)
	zeroDecimals = regexp.MustCompile(`^([0-9]+)[.,]0+$`)
	formulaError = regexp.MustCompile(`^#(N/A|NV|#+|[\p{Lu}/0]+[!?])$`)
	totalLabel   = regexp.MustCompile(`(?i)(^| )(sub)?(totals?|sum):?$`)
)

// plainNumber writes a formatted number with digits and a decimal point alone. It leaves
// other text as it is, for the caller to refuse.
func plainNumber(text string) (string, error) {
	if m := exponent.FindStringSubmatch(text); m != nil {
		// 1.536E+03 has every digit. 1.54E+03 is how a narrow column shows 1536.
		if places, _ := strconv.Atoi(m[2]); places > len(m[1]) {
			return "", fmt.Errorf("%q may have been rounded by a spreadsheet; format the column as a plain number", text)
		}
		number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		return strconv.FormatFloat(number, 'f', -1, 64), err
	}
	for _, form := range thousands {
		if m := form.FindStringSubmatch(text); m != nil {
			return strings.TrimSuffix(digitsOf(m[1])+"."+strings.TrimRight(m[2], "0"), "."), nil
		}
	}
	if decimalComma.MatchString(text) {
		return strings.Replace(text, ",", ".", 1), nil
	}
	return text, nil
}

func digitsOf(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }), "")
}

// BeforeFormatting returns what a name was if a spreadsheet has taken it for a number, as 2101
// for 2101.0, or else the name itself. Only the cloud can tell which of the two is meant.
func BeforeFormatting(name string) string {
	if grouped.MatchString(name) {
		return digitsOf(name)
	}
	plain, err := plainNumber(name)
	if err != nil {
		return name
	}
	return zeroDecimals.ReplaceAllString(plain, "$1")
}

// Suspicion says what a spreadsheet may have done to a row whose names the cloud does not know.
// It is empty if there is no sign of that.
func (r Row) Suspicion() string {
	if totalLabel.MatchString(r.Project) {
		return totalsRemark(r.Project)
	}
	for _, name := range []string{r.Project, r.Domain, r.Zone, r.Group, r.Flavor} {
		if exponent.MatchString(name) || BeforeFormatting(name) != name {
			return fmt.Sprintf("%.40q looks like a name that a spreadsheet took for a number; format its column as text", name)
		}
	}
	return ""
}

func totalsRemark(label string) string {
	return fmt.Sprintf("%.40q looks like a row of totals; remove it", label)
}

// isTotal recognises a row with nothing but a label such as "Total" and figures. A project may
// have that name too, so the row must also lack a field that all the rows above it have.
func (p *parser) isTotal(cells []cell, by map[string]cell) bool {
	isFigure := func(field string) bool {
		return slices.Contains([]string{"amount", "count", "unit", "max_per_host", "cap_cores", "cap_disk"}, field)
	}
	if len(cells) == 0 || !totalLabel.MatchString(cells[0].value) {
		return false
	}
	for field, c := range by {
		// Groups such as 2101 get added up too, to a number that no row has.
		isSum := field == "group" && digitsOf(c.value) == BeforeFormatting(c.value) &&
			!slices.ContainsFunc(p.Rows, func(r Row) bool { return r.Group == c.value })
		if field != cells[0].field && !isFigure(field) && !isSum {
			return false
		}
	}
	for field, rows := range p.filled {
		if _, has := by[field]; !has && !isFigure(field) && rows == len(p.Rows) {
			return true
		}
	}
	return false
}
