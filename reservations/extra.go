package reservations

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Places is the class that counts servers on a host where Nova limits their number.
// Placement's own classes are in upper case, so none has this name.
const Places = "servers"

// Extra is room in the classes that Resources does not have: devices, and Places.
// It is a value, and can be compared with ==.
type Extra struct {
	places int64
	// devices has "kind=count " for each count that is not zero, in the order of the kinds. A string
	// keeps records comparable, and costs next to nothing where it is empty, as on most hosts.
	devices string
}

// NewExtra returns the room with the given counts. A name must have no "=" and no white space.
func NewExtra(counts map[string]int64) Extra {
	var devices []byte
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if name != Places {
			devices = appendDevice(devices, name, counts[name])
		}
	}
	return Extra{counts[Places], string(devices)}
}

func oneKind(name string, n int64) Extra {
	return Extra{devices: string(appendDevice(make([]byte, 0, 128), name, n))}
}

func appendDevice(list []byte, kind string, n int64) []byte {
	if n == 0 {
		return list
	}
	list = append(append(list, kind...), '=')
	return append(strconv.AppendInt(list, n, 10), ' ')
}

// firstDevice splits a list of devices that is not empty.
func firstDevice(list string) (kind string, n int64, rest string) {
	kind, rest, _ = strings.Cut(list, "=")
	count, rest, _ := strings.Cut(rest, " ")
	n, _ = strconv.ParseInt(count, 10, 64) // appendDevice wrote it.
	return kind, n, rest
}

// All yields the counts that are not zero, in the order of their names.
func (e Extra) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for list := e.devices; list != ""; {
			kind, n, rest := firstDevice(list)
			if list = rest; !yield(kind, n) {
				return
			}
		}
		if e.places != 0 {
			yield(Places, e.places)
		}
	}
}

// Of returns the count that has a name.
func (e Extra) Of(name string) int64 {
	for have, n := range e.All() {
		if have == name {
			return n
		}
	}
	return 0
}

func (e Extra) withoutPlaces() Extra { return Extra{devices: e.devices} }

// IsZero reports whether e has nothing of any class.
func (e Extra) IsZero() bool { return e.places == 0 && e.devices == "" }

// Add returns e + o.
func (e Extra) Add(o Extra) Extra {
	switch {
	case o.devices == "":
		return Extra{e.places + o.places, e.devices}
	case e.devices == "":
		return Extra{e.places + o.places, o.devices}
	}
	return e.combine(o, func(a, b int64) int64 { return a + b })
}

// Sub returns e - o, which may be negative.
func (e Extra) Sub(o Extra) Extra {
	if o.devices == "" {
		return Extra{e.places - o.places, e.devices}
	}
	return e.combine(o, func(a, b int64) int64 { return a - b })
}

// Fits reports whether room has enough of every class that e asks for.
func (e Extra) Fits(room Extra) bool {
	for list := e.devices; list != ""; {
		kind, n, rest := firstDevice(list)
		if list = rest; n > 0 && n > room.Of(kind) {
			return false
		}
	}
	return e.places <= 0 || e.places <= room.places
}

func (e Extra) max(o Extra) Extra {
	return e.combine(o, func(a, b int64) int64 { return max(a, b) })
}

// combine applies an operation to each class that either side has.
func (e Extra) combine(o Extra, op func(a, b int64) int64) Extra {
	places := op(e.places, o.places)
	if e.devices == "" && o.devices == "" {
		return Extra{places: places}
	}
	devices := make([]byte, 0, 128)
	for left, right := e.devices, o.devices; left != "" || right != ""; {
		kindA, a, restA := firstDevice(left)
		kindB, b, restB := firstDevice(right)
		switch {
		case kindA == kindB:
			devices, left, right = appendDevice(devices, kindA, op(a, b)), restA, restB
		case right == "" || left != "" && kindA < kindB:
			devices, left = appendDevice(devices, kindA, op(a, 0)), restA
		default:
			devices, right = appendDevice(devices, kindB, op(0, b)), restB
		}
	}
	if string(devices) == e.devices { // This spares a copy.
		return Extra{places, e.devices}
	}
	return Extra{places, string(devices)}
}

// String lists the counts, as in "VGPU=2 servers=1".
func (e Extra) String() string {
	var parts []string
	for name, n := range e.All() {
		parts = append(parts, fmt.Sprintf("%s=%d", name, n))
	}
	return strings.Join(parts, " ")
}

// MarshalJSON writes an object with the counts by name.
func (e Extra) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(e.All())) }

// UnmarshalJSON implements json.Unmarshaler.
func (e *Extra) UnmarshalJSON(text []byte) error {
	var counts map[string]int64
	if err := json.Unmarshal(text, &counts); err != nil {
		return err
	}
	for name := range counts {
		if name == "" || strings.ContainsAny(name, "= \t\r\n") {
			return fmt.Errorf("%q is not the name of a resource class", name)
		}
	}
	*e = NewExtra(counts)
	return nil
}
