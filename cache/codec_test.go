package cache

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// everyKind returns a write of each kind of record, with a text wherever users or OpenStack choose it.
func everyKind(text string, n int64) (writes []reservations.Write) {
	pool, size := reservations.PoolKey{Project: text, Group: text, Zone: text}, reservations.Resources{n, 1}
	now := time.Date(2030, 1, 1, 0, 0, 0, 1e6, time.UTC)
	for i, r := range []reservations.Record{
		&reservations.Host{ID: text, Service: reservations.Service{Name: text, Metadata: map[string][]string{text: {text}}}, Inventory: reservations.Inventory{Capacity: size}},
		&reservations.Allocation{Host: text, Consumer: text, Size: size},
		&reservations.Slot{Host: text, Pool: pool, Size: size, Kept: reservations.Amount{n}},
		&reservations.Hold{Instance: text, Attempt: 1, Size: size, Due: now, Alternates: []reservations.Alternate{{Host: text, Size: size}}},
		&reservations.Server{ID: text, Name: text, Updated: n},
		&reservations.Commitment{ID: text, PoolKey: pool, Resource: reservations.Cores, Amount: n, Start: now},
		&reservations.PoolRecord{Pool: pool, ShortSince: now},
		&reservations.Catalog{Flavors: []reservations.Flavor{{Name: text, ExtraSpecs: map[string]string{text: text}}}},
		&reservations.Quota{Project: text, Values: map[string]map[string]int64{text: {text: n}}},
		&reservations.Settings{Stage: reservations.Ready, ShadowZones: []string{text}},
		&reservations.Note{Name: text, Value: json.RawMessage(`{"a":[1]}`)},
	} {
		writes = append(writes, reservations.Write{Record: r, Remove: i%3 == 2})
	}
	return writes
}

func FuzzWritesComeBack(f *testing.F) {
	for i, text := range append([]string{"", "\xff"}, awkward...) {
		f.Add(text, int64(i)<<36)
	}
	f.Fuzz(func(t *testing.T, text string, n int64) {
		writes := everyKind(text, min(max(n, 0), reservations.MaxSize))
		encoded, err := encodeWrites(writes)
		if (err == nil) != utf8.ValidString(text) {
			t.Fatalf("encoding %q: %v", text, err)
		} else if err != nil {
			return
		}
		if got, err := decodeWrites(encoded); err != nil || !reflect.DeepEqual(got, writes) {
			t.Errorf("%s came back changed: %v", encoded, err)
		}
	})
}

func FuzzNoteComesBackOrIsRefused(f *testing.F) {
	for _, value := range []string{"", "null", "{\n}", "\"\n\"", "1 2", "[", `"\ud800"`, strings.Repeat("[", 10000) + strings.Repeat("]", 10000)} {
		f.Add([]byte(value))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		if encoded, err := encodeWrites([]reservations.Write{{Record: &reservations.Note{Name: "n", Value: value}}}); err == nil {
			if got, err := decodeWrites(encoded); err != nil || len(got) != 1 {
				t.Errorf("%q was accepted, and reads as %v, %v", value, got, err)
			}
		}
	})
}

func FuzzDecodeWrites(f *testing.F) {
	for _, w := range everyKind("x", 1024) {
		encoded, err := encodeWrites([]reservations.Write{w})
		if err != nil {
			f.Fatal(err)
		}
		f.Add(encoded)
	}
	for _, text := range []string{"\n\n", "+", "+host/x\n", "-host/x\n\n", "+later\n{}\n", "+host/x\nnull\n", "+catalog\n{\"flavors\":[{\"\\"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		writes, err := decodeWrites(text)
		if err != nil {
			return
		}
		reservations.NewLedger(reservations.DefaultPolicy()).Apply(writes)
		for _, w := range writes {
			if !strings.Contains(text, w.Record.Key()+"\n") {
				t.Errorf("%q writes to %s, which it does not name", text, w.Record.Key())
			}
		}
	})
}
