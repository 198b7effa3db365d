package size

import (
	"strings"
	"testing"
)

var sizes = map[string]int64{
	"256GiB": 262144, " 256 gib ": 262144, "256\u00a0GIB": 262144, "64Gi": 65536, "1 TiB": 1 << 20, "1.5TiB": 1536 << 10,
	"0.125GiB": 128, "512MiB": 512, "010GiB": 10240, "0": 0, "0GiB": 0, "1024PiB": 1 << 40,
}

var refusals = map[string]string{
	"256GB": "write 256GiB", "2 t": "write 2TiB", "256": "write 256GiB or 256MiB", "-1GiB": "negative", "": "not a size",
	"1,5TiB": "ambiguous", "1,024GiB": "ambiguous", "1.500GiB": "ambiguous", "1.2.3GiB": "ambiguous", "1e3GiB": "not a size",
	"0.1GiB": "nearest is 102MiB", "4KiB": "unknown unit", "99999999999999999999TiB": "above the limit",
}

func TestParse(t *testing.T) {
	for text, want := range sizes {
		if got, err := ParseMiB(text); got != want || err != nil {
			t.Errorf("ParseMiB(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range refusals {
		if _, err := ParseMiB(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseMiB(%q): error %v, want one with %q", text, err, want)
		}
	}
}

func TestFormat(t *testing.T) {
	for mib, want := range map[int64]string{0: "0 GiB", 1536: "1536 MiB", 65536: "64 GiB", 2 << 20: "2 TiB", -1024: "-1 GiB"} {
		if got := FormatMiB(mib); got != want {
			t.Errorf("FormatMiB(%d) = %q, want %q", mib, got, want)
		}
	}
}

func FuzzParseMiB(f *testing.F) {
	for text := range sizes {
		f.Add(text)
	}
	for text := range refusals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mib, err := ParseMiB(text)
		if err != nil {
			return
		}
		if again, err := ParseMiB(FormatMiB(mib)); again != mib || err != nil {
			t.Errorf("%q is %d MiB, and reads back as %d, %v", text, mib, again, err)
		}
	})
}
