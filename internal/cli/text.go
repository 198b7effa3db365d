package cli

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// active reports whether a terminal would act on r instead of showing it.
func active(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// inert spells out what a terminal would act on: line ends, escapes, changes of direction.
func inert(text string) string {
	var out strings.Builder
	for _, r := range text {
		if active(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// shellWord quotes a name for a command that the user may copy.
func shellWord(name string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.:/@", r)
	}
	if name != "" && strings.TrimFunc(name, plain) == "" {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

// ram rounds MiB for reading. CSV and JSON have the exact figure.
func ram(mib int64) string {
	value, unit := float64(mib), "MiB"
	for _, larger := range []string{"GiB", "TiB", "PiB"} {
		if math.Abs(value) < 1024 {
			break
		}
		value, unit = value/1024, larger
	}
	if mib == 0 {
		return "0"
	}
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64) + " " + unit
}

func amount(a openapi.Amount) string {
	switch {
	case a.Cores == 0:
		return ram(a.RAM)
	case a.RAM == 0:
		return size.Count(a.Cores, "core")
	}
	return ram(a.RAM) + ", " + size.Count(a.Cores, "core")
}

func resources(r openapi.Resources) string {
	text := ram(r.MemoryMB)
	if r.VCPU != 0 {
		text += ", " + size.Count(r.VCPU, "vCPU")
	}
	if r.PCPU != 0 {
		text += ", " + size.Count(r.PCPU, "pCPU")
	}
	if r.DiskGB != 0 {
		text += ", " + ram(r.DiskGB*1024) + " disk"
	}
	return text
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d > 0 && d < time.Second:
		return d.Round(time.Millisecond).String()
	}
	return max(d, 0).Round(time.Second).String()
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// some lists the first few names.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
