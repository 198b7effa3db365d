package commitfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// ParseDisk reads a size of disk, such as "500GB" or "2 TiB", in Nova's GB, which are GiB. A bare number is in those.
func ParseDisk(text string) (int64, error) {
	text = trim(text)
	written := trim(strings.TrimRightFunc(text, unicode.IsLetter))
	if written != "" && strings.Trim(written, "0") == "" || written == "0.0" || written == "0,0" {
		return 0, nil
	}
	if written == text || strings.EqualFold(trim(text[len(written):]), "GB") {
		return parseWhole(written, maxCores)
	}
	resource, mib, err := ParseAmount(text)
	switch {
	case err != nil:
		return 0, err
	case resource != openapi.ResourceRAM || mib%1024 != 0:
		return 0, fmt.Errorf("%.40q is not a whole number of GB", text)
	}
	return mib / 1024, nil
}

// diskColumn knows titles such as "disk", "Max disk (GB)" and "cap_disk_gb", in lower-case letters and digits.
func diskColumn(title, key string) (column, bool) {
	key = strings.TrimPrefix(strings.TrimPrefix(key, "max"), "cap")
	unit, isDisk := strings.CutPrefix(strings.TrimPrefix(key, "local"), "disk")
	unit = strings.TrimPrefix(unit, "in")
	return column{title: title, field: "cap_disk", unit: unit}, isDisk && (unit == "" || sizeUnit.MatchString(unit))
}

// coresAsCap makes a row's column of cores its cap, if the row has RAM too.
func coresAsCap(cells []cell) []cell {
	inCores := func(c cell) bool {
		return isCores(c.unit) || isCores(c.value[len(strings.TrimRightFunc(c.value, unicode.IsLetter)):])
	}
	if !slices.ContainsFunc(cells, func(c cell) bool { return c.field == "amount" && c.value != "" && !inCores(c) }) {
		return cells
	}
	cells = slices.Clone(cells)
	for i, c := range cells {
		if c.field == "amount" && isCores(c.unit) {
			cells[i].field, cells[i].unit = "cap_cores", ""
		}
	}
	return cells
}

// terms reads a row's terms and cap, once its amount has been read.
func (p *parser) terms(row *Row, by map[string]cell, parse func(field string, read func(string) error)) {
	var limit openapi.Cap
	var with openapi.SharedWith
	parse("exact", func(text string) (err error) { row.Exact, err = parseBool(text); return err })
	parse("max_per_host", func(text string) (err error) { row.MaxPerHost, err = parseWhole(text, maxCount); return err })
	parse("cap_cores", func(text string) (err error) {
		if number := strings.TrimRightFunc(text, unicode.IsLetter); isCores(text[len(number):]) {
			text = trim(number)
		}
		limit.Cores, err = parseWhole(text, maxCores)
		return err
	})
	parse("cap_disk", func(text string) error {
		if strings.TrimRightFunc(text, unicode.IsLetter) == text {
			text += " " + by["cap_disk"].unit
		}
		gb, err := ParseDisk(text)
		limit.DiskGB = &gb
		return err
	})
	parse("share_projects", func(text string) error { with.Projects = splitNames(text); return nil })
	parse("share_domains", func(text string) error { with.Domains = splitNames(text); return nil })
	parse("cap", func(string) error { return errors.New("say what it caps, in max_cores or max_disk_gb") })
	parse("shared_with", func(string) error {
		return errors.New("say what it names, in shared_with_projects or shared_with_domains")
	})
	if limit != (openapi.Cap{}) {
		row.Cap = &limit
	}
	if len(with.Projects)+len(with.Domains) > 0 {
		row.SharedWith = &with
	}
	switch {
	case row.Exact && row.Flavor == "":
		p.faultf(row.Line, "an exact commitment needs a flavor")
	case row.MaxPerHost > 0 && !row.Exact:
		p.faultf(row.Line, "%s needs a column exact that says yes", by["max_per_host"].title)
	case row.Cap != nil && (row.Exact || row.Resource == openapi.ResourceCores):
		p.faultf(row.Line, "%s is a cap, which only an amount of RAM that is not exact can have", cmp.Or(by["cap_cores"].title, by["cap_disk"].title))
	}
}

func splitNames(text string) (names []string) {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		if name = trim(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// nestedFields has the keys that the API has within cap and shared_with.
var nestedFields = map[string]map[string]string{
	"cap":         {"cores": "cap_cores", "disk_gb": "cap_disk", "disk": "cap_disk"},
	"shared_with": {"projects": "share_projects", "domains": "share_domains"},
}

// yamlTerms reads a value that may be a mapping as in the API, or a list of names.
func (p *parser) yamlTerms(c column, value *yaml.Node) (cells []cell) {
	node, nested := resolved(value), nestedFields[c.field]
	var names []string
	switch {
	case node.ShortTag() == "!!null":
	case nested != nil && node.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			key := node.Content[i]
			if inner := (column{title: c.title + "." + key.Value, field: nested[key.Value]}); inner.field != "" {
				cells = append(cells, p.yamlTerms(inner, node.Content[i+1])...)
			} else {
				p.faultf(key.Line, "%.60s is not known", inner.title)
			}
		}
	case node.Kind == yaml.ScalarNode:
		cells = append(cells, cell{c, value.Line, trim(node.Value)})
	case strings.HasPrefix(c.field, "share_") && len(node.Content) <= maxKeys && node.Decode(&names) == nil:
		cells = append(cells, cell{c, value.Line, strings.Join(names, ",")})
	default:
		p.faultf(value.Line, "%s: write it as in cap: {cores: 64, disk_gb: 500} or shared_with: {projects: [beta], domains: [labs]}", c.title)
	}
	return cells
}

// termsForID is empty for a row without terms, which so keeps the ID that earlier releases gave it.
func termsForID(c openapi.NewCommitment) (text string) {
	if c.Exact {
		text += fmt.Sprint(" exact ", c.MaxPerHost)
	}
	if c.Cap != nil {
		if text += " cap " + size.Count(c.Cap.Cores, "core"); c.Cap.DiskGB != nil {
			text += fmt.Sprint(" ", *c.Cap.DiskGB)
		}
	}
	if with := c.SharedWith; with != nil {
		text += fmt.Sprintf(" shared %q %q", slices.Sorted(slices.Values(with.Projects)), slices.Sorted(slices.Values(with.Domains)))
	}
	return text
}
