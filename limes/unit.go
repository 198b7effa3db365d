package limes

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

const (
	piece = "piece"
	mib   = 1 << 20
)

// Each is 1024 times the one before.
var byteUnits = []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}

// Unit is what a resource's amounts count: some number of pieces or bytes.
// Units compare by value with ==, so "16384 MiB" equals "16 GiB". The zero
// value is one piece.
type Unit struct {
	bytes bool
	extra uint64 // the size less one, which makes the zero value valid
}

// ParseUnit reads "piece", "B" to "EiB", or either after a positive integer
// and a space. The empty string is an old spelling of "piece".
func ParseUnit(text string) (Unit, error) {
	if text == "" {
		return Unit{}, nil
	}
	count, base := uint64(1), text
	if number, rest, ok := strings.Cut(text, " "); ok {
		n, err := strconv.ParseUint(number, 10, 64)
		if err != nil || n == 0 {
			return Unit{}, fmt.Errorf("unit %.40q: want a positive 64-bit integer before the space", text)
		}
		count, base = n, rest
	}
	if base == piece {
		return Unit{extra: count - 1}, nil
	}
	power := slices.Index(byteUnits, base)
	if power < 0 {
		return Unit{}, fmt.Errorf("unit %.40q: want piece or one of %s", text, strings.Join(byteUnits, ", "))
	}
	high, size := bits.Mul64(count, 1<<(10*power))
	if high != 0 {
		return Unit{}, fmt.Errorf("unit %.40q: must be less than 16 EiB", text)
	}
	return Unit{bytes: true, extra: size - 1}, nil
}

// UnitOfMiB returns the unit that is n MiB large.
func UnitOfMiB(n int64) (Unit, error) {
	return ParseUnit(strconv.FormatInt(n, 10) + " MiB")
}

// IsBytes reports whether the unit measures bytes rather than pieces.
func (u Unit) IsBytes() bool { return u.bytes }

// String spells the unit as Limes does, in the largest base that divides it.
func (u Unit) String() string {
	count, base := u.extra+1, piece
	if u.bytes {
		power := bits.TrailingZeros64(count) / 10
		count, base = count>>(10*power), byteUnits[power]
	}
	if count == 1 {
		return base
	}
	return strconv.FormatUint(count, 10) + " " + base
}

// MarshalText implements encoding.TextMarshaler.
func (u Unit) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *Unit) UnmarshalText(text []byte) error {
	parsed, err := ParseUnit(string(text))
	if err == nil {
		*u = parsed
	}
	return err
}

// ToMiB converts an amount of this unit to MiB. It fails rather than round or
// overflow, and for pieces.
func (u Unit) ToMiB(amount uint64) (int64, error) {
	if !u.bytes {
		return 0, fmt.Errorf("unit %q does not measure bytes", u)
	}
	return u.scale(amount, mib, "MiB")
}

// ToPieces converts an amount of this unit to single pieces. It fails rather
// than overflow, and for bytes.
func (u Unit) ToPieces(amount uint64) (int64, error) {
	if u.bytes {
		return 0, fmt.Errorf("unit %q does not count pieces", u)
	}
	return u.scale(amount, 1, "pieces")
}

func (u Unit) scale(amount, divisor uint64, name string) (int64, error) {
	if high, low := bits.Mul64(amount, u.extra+1); high < divisor {
		n, rest := bits.Div64(high, low, divisor)
		if rest != 0 {
			return 0, fmt.Errorf("amount %d of unit %q is not a whole number of %s", amount, u, name)
		}
		if n <= math.MaxInt64 {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("amount %d of unit %q overflows when counted in %s", amount, u, name)
}
