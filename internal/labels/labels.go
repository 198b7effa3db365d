// Package labels writes a commitment's labels as one line of text, and reads that again.
package labels

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Format writes "name=value, name=value" or, where that would not be read back the same, a JSON object.
func Format(values map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	text := strings.Join(pairs, ", ")
	// Tables and CSV write a mark of direction as \u200f, which only JSON reads back as that character.
	escaped := strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) })
	if again, err := Parse(text); err == nil && maps.Equal(again, values) && !escaped {
		return text
	}
	var object strings.Builder
	encoder := json.NewEncoder(&object)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(values) // Strings always encode.
	return strings.TrimSpace(object.String())
}

// Parse reads what Format writes.
func Parse(text string) (map[string]string, error) {
	values := map[string]string{}
	if strings.HasPrefix(text, "{") {
		if json.Unmarshal([]byte(text), &values) != nil {
			return nil, fmt.Errorf("%.40q is not a JSON object of texts", text)
		}
		return values, nil
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		switch _, twice := values[name]; {
		case !found && name == "":
		case !found:
			return nil, fmt.Errorf("%.40q is not a label; write name=value, with commas between labels", name)
		case twice:
			return nil, fmt.Errorf("%.40q is given twice", name)
		default:
			values[name] = strings.TrimSpace(value)
		}
	}
	return values, nil
}
