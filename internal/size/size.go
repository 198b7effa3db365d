// Package size reads and writes amounts as people do, such as "256GiB" or "1 host".
package size

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// mostMiB is 1 EiB, so that sums of sizes cannot overflow.
const mostMiB = 1 << 40

var units = []struct {
	name string
	mib  int64
}{{"PiB", 1 << 30}, {"TiB", 1 << 20}, {"GiB", 1 << 10}, {"MiB", 1}}

var (
	shape = regexp.MustCompile(`^([0-9][0-9.,]{0,30})[\s\p{Zs}]*([A-Za-z]{0,9})$`)
	plain = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)
	// In much of the world 1.500 is fifteen hundred.
	grouped = regexp.MustCompile(`^[1-9][0-9]{0,2}\.[0-9]{3}$`)
)

// ParseMiB reads a size in MiB, GiB, TiB or PiB. It refuses what could be read in two ways,
// such as "256GB" or "256", and what is not a whole number of MiB. Zero needs no unit.
func ParseMiB(text string) (int64, error) {
	text = strings.TrimSpace(text)
	parts := shape.FindStringSubmatch(text)
	if parts == nil {
		if strings.HasPrefix(text, "-") {
			return 0, fmt.Errorf("size %.40q is negative", text)
		}
		return 0, fmt.Errorf("%.40q is not a size; write one such as 256GiB", text)
	}
	number, unit := parts[1], parts[2]
	if !plain.MatchString(number) || grouped.MatchString(number) {
		return 0, fmt.Errorf("size %q is ambiguous; write it without a thousands separator, as in 1536GiB or 1.5TiB", text)
	}
	amount, _ := new(big.Rat).SetString(number)
	if unit == "" {
		if amount.Sign() == 0 {
			return 0, nil
		}
		return 0, fmt.Errorf("size %q has no unit; write %sGiB or %[2]sMiB", text, number)
	}
	for _, u := range units {
		switch strings.ToLower(unit) {
		case strings.ToLower(u.name), strings.ToLower(u.name[:2]):
			return exact(text, amount.Mul(amount, big.NewRat(u.mib, 1)))
		case strings.ToLower(u.name[:1]), strings.ToLower(u.name[:1]) + "b":
			return 0, fmt.Errorf("size %q is ambiguous, since %s may count in 1000s or in 1024s; write %s%s", text, unit, number, u.name)
		}
	}
	return 0, fmt.Errorf("size %q has an unknown unit; use MiB, GiB, TiB or PiB", text)
}

func exact(text string, mib *big.Rat) (int64, error) {
	switch {
	case mib.Cmp(big.NewRat(mostMiB, 1)) > 0:
		return 0, fmt.Errorf("size %q is above the limit of %s", text, FormatMiB(mostMiB))
	case !mib.IsInt():
		return 0, fmt.Errorf("size %q is not a whole number of MiB; the nearest is %sMiB", text, mib.FloatString(0))
	}
	return mib.Num().Int64(), nil
}

// FormatMiB writes a size exactly, in the largest unit that needs no decimals, such as "1536 GiB".
func FormatMiB(mib int64) string {
	for _, u := range units {
		if mib != 0 && mib%u.mib == 0 {
			return fmt.Sprintf("%d %s", mib/u.mib, u.name)
		}
	}
	return "0 GiB"
}

// Count writes n with a noun whose plural ends in s.
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
