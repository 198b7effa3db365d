package limes

import (
	"math"
	"testing"
)

var unitSpellings = map[string]string{
	"": "piece", "piece": "piece", "1 piece": "piece", "1024 piece": "1024 piece", "B": "B", "1000 B": "1000 B",
	"16384 MiB": "16 GiB", "1024 GiB": "TiB", "1536 MiB": "1536 MiB", "15 EiB": "15 EiB",
}

var badUnits = []string{"0 GiB", "-1 GiB", "+1 GiB", "16GiB", "1.5 GiB", "GB", "gib", " GiB", "1  GiB", "2 ", "16", "16 EiB"}

func TestUnitsCompareByValue(t *testing.T) {
	for text, want := range unitSpellings {
		got, err := ParseUnit(text)
		same, _ := ParseUnit(want)
		if err != nil || got.String() != want || got != same {
			t.Errorf("ParseUnit(%q) = %v, %v, want %s", text, got, err, want)
		}
	}
	for _, text := range badUnits {
		if u, err := ParseUnit(text); err == nil {
			t.Errorf("ParseUnit(%q) = %v, want an error", text, u)
		}
	}
	if u, err := UnitOfMiB(2048); err != nil || u.String() != "2 GiB" || !u.IsBytes() {
		t.Errorf("UnitOfMiB(2048) = %v, %v", u, err)
	}
}

func TestAmountsConvertExactlyOrFail(t *testing.T) {
	const fails = -1
	for _, c := range []struct {
		unit        string
		amount      uint64
		mib, pieces int64
	}{
		{"16 GiB", 10, 163840, fails}, {"KiB", 2048, 2, fails}, {"KiB", 1, fails, fails}, {"GiB", 0, 0, fails},
		{"MiB", math.MaxInt64, math.MaxInt64, fails}, {"MiB", math.MaxInt64 + 1, fails, fails},
		{"GiB", 1 << 54, fails, fails}, {"EiB", math.MaxUint64, fails, fails},
		{"piece", 8, fails, 8}, {"4 piece", 8, fails, 32}, {"4 piece", 1 << 62, fails, fails},
	} {
		u, _ := ParseUnit(c.unit)
		if got, err := u.ToMiB(c.amount); (err != nil) != (c.mib == fails) || got != max(c.mib, 0) {
			t.Errorf("%+v: ToMiB = %d, %v", c, got, err)
		}
		if got, err := u.ToPieces(c.amount); (err != nil) != (c.pieces == fails) || got != max(c.pieces, 0) {
			t.Errorf("%+v: ToPieces = %d, %v", c, got, err)
		}
	}
}

var resourceNames = map[string]Resource{
	"hw_version_2101_ram": {"2101", KindRAM}, "hw_version_a_ram_cores": {"a_ram", KindCores},
	"hw_version_v1.2-x_instances": {"v1.2-x", KindInstances},
	"ram":                         {}, "hw_version_ram": {}, "hw_version__ram": {}, "hw_version_1_disk": {},
	"hw_version_a b_ram": {}, "hw_version_1_ram\n": {},
}

func TestResourceNames(t *testing.T) {
	for name, want := range resourceNames {
		if got, err := ParseResource(name); got != want || (err != nil) != (want == Resource{}) {
			t.Errorf("ParseResource(%q) = %#v, %v, want %#v", name, got, err, want)
		}
	}
}

func FuzzParseUnit(f *testing.F) {
	for text := range unitSpellings {
		f.Add(text)
	}
	for _, text := range badUnits {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := ParseUnit(text)
		if err != nil {
			return
		}
		if again, err := ParseUnit(u.String()); err != nil || again != u {
			t.Errorf("%q came back as %v, %v", text, again, err)
		}
	})
}

func FuzzParseResource(f *testing.F) {
	for name := range resourceNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if r, err := ParseResource(name); err == nil && (r.String() != name || r.Group == "") {
			t.Errorf("%q came back as %#v", name, r)
		}
	})
}
