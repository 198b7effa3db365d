package commitfile

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns UTF-8 text whose lines end in \n. A byte order mark names the encoding.
func decode(data []byte) (string, error) {
	unmarked := unicode.UTF8
	if !utf8.Valid(data) {
		unmarked = charmap.Windows1252 // What Excel saves as "CSV" in the West.
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data)
	// A Mac may save "ü" as two characters, which must name the same project, and not show as a change.
	return lineEnds.Replace(norm.NFC.String(string(text))), err
}
