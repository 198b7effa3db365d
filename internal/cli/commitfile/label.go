package commitfile

import (
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/slotkeeper/slotkeeper/internal/labels"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// The fields of the columns that hold one label, one label that is prose, and any number of labels.
const labelField, remarkField, labelsField = "label", "remark", "labels"

// longestRemark leaves room in a label for the mark that it was cut.
const longestRemark = 1020

var (
	labelTitle = regexp.MustCompile(`(?i)^labels?\s*[:.]\s*(.+)$`)
	// remarkNames has the label that each well-known title stands for.
	remarkNames = map[string]string{
		"comment": "comment", "comments": "comment", "note": "note", "notes": "note", "remark": "remark", "remarks": "remark",
		"description": "description", "owner": "owner", "contact": "contact", "ticket": "ticket",
		"costcentre": "cost_centre", "costcenter": "cost_center",
	}
)

// labelColumn recognises a column of labels by its title, and by the key that columnOf makes of that.
func labelColumn(title, key string) (c column, is bool) {
	switch named := labelTitle.FindStringSubmatch(title); {
	case named != nil:
		return column{title: title, field: labelField, label: named[1]}, true
	case remarkNames[key] != "":
		return column{title: title, field: remarkField, label: remarkNames[key]}, true
	}
	return column{title: title, field: labelsField}, key == "labels" || key == "label"
}

func (c column) isLabel() bool {
	return c.field == labelField || c.field == remarkField || c.field == labelsField
}

// labels gathers a commitment's labels from its cells. It returns nil if there are none.
func (p *parser) labels(line int, cells []cell) *openapi.Labels {
	found := openapi.Labels{}
	for _, c := range cells {
		values, err := map[string]string{c.label: c.value}, error(nil)
		switch {
		case !c.isLabel():
			continue
		case c.field == remarkField: // Prose of any shape is no reason to refuse a file.
			values[c.label] = oneLine(strings.TrimSpace(found[c.label] + " " + c.value))
			delete(found, c.label)
		case c.field == labelsField:
			if values, err = labels.Parse(c.value); err != nil {
				p.faultf(c.line, "%s: %v", c.title, err)
			}
		}
		for name, value := range values {
			if value != "" && found[name] != "" && found[name] != value {
				p.faultf(c.line, "the label %.40q is both %.40q and %.40q; keep one", name, found[name], value)
			} else if value != "" {
				found[name] = value
			}
		}
	}
	if err := reservations.CheckLabels(found); err != nil {
		p.faultf(line, "labels: %v", err)
	}
	if len(found) == 0 {
		return nil
	}
	return &found
}

func oneLine(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > longestRemark {
		return strings.ToValidUTF8(text[:longestRemark], "") + "…"
	}
	return text
}

// yamlLabels reads a mapping of labels. A remark that is a list or a mapping is passed over.
func (p *parser) yamlLabels(c column, node *yaml.Node) (cells []cell) {
	var values map[string]string
	if c.field != remarkField && (c.field != labelsField || node.Decode(&values) != nil) {
		p.faultf(node.Line, "%s: expected one value for each label, as in labels: {ticket: CHG-7}", c.title)
	}
	for name, value := range values {
		cells = append(cells, cell{column{title: c.title, field: labelField, label: name}, node.Line, trim(value)})
	}
	return cells
}
