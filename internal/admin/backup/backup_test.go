package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// fixture is an export in format 1, which every later release must import. Never change it.
func fixture(t testing.TB) []byte {
	text, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func newWorld(t *testing.T, gib int64) *enginetest.World {
	return enginetest.New(t, enginetest.Config{Hosts: []int64{gib}})
}

func wantImport(w *enginetest.World, text []byte, dryRun bool, want Result) {
	w.T.Helper()
	if got, err := Import(w.Ctx, w.Engine(), text, dryRun); err != nil || got != want {
		w.T.Fatalf("import = %+v, %v, want %+v", got, err, want)
	}
}

func export(w *enginetest.World) []byte {
	w.T.Helper()
	text, err := Export(w.Ctx, w.Engine())
	w.Must(err)
	return text
}

func TestFormat1IsImportedWhole(t *testing.T) {
	w := newWorld(t, 256)
	revision := w.Engine().Store().Health().Revision
	wantImport(w, fixture(t), true, Result{Commitments: 4, Quotas: 1})
	if w.Engine().Store().Health().Revision != revision {
		t.Fatal("the dry run wrote something")
	}
	wantImport(w, fixture(t), false, Result{Commitments: 4, Quotas: 1})
	w.WantSlots("alpha", map[string]int64{"hv-1": 128})
	w.WantSlots("beta", map[string]int64{"hv-1": 32})
	w.WantSlots("gamma", nil)

	var got, want struct{ Commitments, Quotas []map[string]any }
	w.Must(errors.Join(json.Unmarshal(export(w), &got), json.Unmarshal(fixture(t), &want)))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("exported again it is\n%s", export(w))
	}
	wantImport(w, append([]byte("\xef\xbb\xbf"), fixture(t)...), false, Result{Unchanged: 5})
}

func TestOldExportDoesNotUndoLaterChanges(t *testing.T) {
	w := newWorld(t, 256)
	c := w.Commit("alpha", 64)
	old := export(w)
	c.Status = reservations.Deleted
	w.Must(w.Change(c))
	if got, err := Import(w.Ctx, w.Engine(), old, false); err != nil || got.Commitments > 0 || got.Newer == nil {
		t.Errorf("importing an older version: %+v, %v", got, err)
	}
	w.WantSlots("alpha", nil)

	other := newWorld(t, 256)
	wantImport(other, old, false, Result{Commitments: 1})
	wantImport(other, export(w), false, Result{Commitments: 1})
	other.WantSlots("alpha", nil)
}

func TestCommitmentWithoutRoomIsRestoredShort(t *testing.T) {
	w := newWorld(t, 64)
	wantImport(w, fixture(t), false, Result{Commitments: 4, Quotas: 1})
	if p := w.Pool("alpha"); p.Short[reservations.RAM] != 64*enginetest.GiB || w.State("c1") != reservations.StateReserving {
		t.Errorf("pool = %+v in state %s, want it 64 GiB short and reserving", p, w.State("c1"))
	}
}

func TestLargeImportIsPlacedInStepsBeforeItIsAnswered(t *testing.T) {
	const projects = 2*engine.PlannedAtOnce + 1
	cloud := enginetest.Config{Hosts: []int64{4096, 4096, 4096}}
	old := enginetest.New(t, cloud)
	var commitments []reservations.Commitment
	for i := range projects {
		commitments = append(commitments, old.Commitment(fmt.Sprint("project", i), 64))
	}
	old.Must(old.Change(commitments...))

	w := enginetest.New(t, cloud)
	before := w.Engine().Store().Health().Revision
	wantImport(w, export(old), false, Result{Commitments: projects})
	if changes := w.Engine().Store().Health().Revision - before; changes != 3 {
		t.Errorf("the import made %d changes, want 3", changes)
	}
	for _, c := range commitments {
		if state := w.State(c.ID); state != reservations.StateAccepted {
			t.Errorf("%s is %s", c.Project, state)
		}
	}
}

func TestExportLeavesOutLimesAndWorksWithoutRedis(t *testing.T) {
	w := newWorld(t, 256)
	local, limes := w.Commit("alpha", 64), w.Commitment("beta", 64)
	limes.Source = reservations.Limes
	w.Must(w.Change(limes))
	w.Redis.SetError("ERR out of order")
	text := export(w)
	if !bytes.Contains(text, []byte(local.ID)) || bytes.Contains(text, []byte(limes.ID)) {
		t.Errorf("export = %s, want only %s", text, local.ID)
	}
	if _, err := Import(w.Ctx, w.Engine(), fixture(t), false); err == nil {
		t.Error("an import without Redis was acknowledged")
	}
}

func TestEmptyStoreIsNotExportedAsNothing(t *testing.T) {
	w := enginetest.NewCloud(t, enginetest.Config{})
	if text, err := Export(w.Ctx, w.AddReplica()); !errors.Is(err, engine.ErrNotReady) {
		t.Errorf("export = %s, %v, want not ready", text, err)
	}
}

func TestFaultyDocumentIsNamedAndChangesNothing(t *testing.T) {
	w := newWorld(t, 256)
	limes := w.Commitment("gamma", 16)
	limes.ID, limes.Source = "from-limes", reservations.Limes
	w.Must(w.Change(limes))
	revision, text := w.Engine().Store().Health().Revision, string(fixture(t))
	for _, c := range []struct{ old, replacement, want string }{
		{text, "", "document: malformed JSON"},
		{text, text[:len(text)/2], "document: malformed JSON"},
		{text, text + text, "document: malformed JSON"},
		{text, "[]", "document: it is not a JSON object"},
		{text, strings.Repeat(" ", MaxBytes+1), "larger than 64 MiB"},
		{text, `{"kind": "slotkeeper-backup", "format": 3, "commitments": 7}`, "format: it is 3 and this release reads up to 2"},
		{`"slotkeeper-backup"`, `"other"`, "kind: "},
		{`"format": 1,`, ``, "format: it is missing"},
		{`"quotas"`, `"quota"`, "needs the lists"},
		{`"id": "c2"`, `"id": "c1"`, `commitments[1] ("c1"): it is listed twice`},
		{`"id": "c2"`, `"id": ""`, `commitments[1]: id is missing`},
		{`"id": "c4"`, `"id": "from-limes"`, `commitments[3] ("from-limes"): a commitment from Limes has this ID`},
		{`"beta"`, `"` + strings.Repeat("b", 1025) + `"`, `commitments[1] ("c2"): project is longer`},
		{`"local"`, `"limes"`, `source is "limes"`},
		{`"resource": "cores",`, ``, `("c2"): resource is missing`},
		{`"cores"`, `"gpus"`, `unknown resource "gpus"`},
		{`"amount": 8`, `"amount": -8`, `amount -8 is not between`},
		{`"amount": 8`, `"amount": 1099511627777`, `amount 1099511627777 is not between`},
		{`"amount": 8`, `"amount": "8"`, `amount cannot be the JSON string`},
		{`"amount": 8`, `"amount": 8, "carry": 9`, `carry 9`},
		{`"planned"`, `"soon"`, `status "soon" is unknown`},
		{`"2028-01-01T00:00:00Z"`, `"2020-01-01T00:00:00Z"`, `end is before start`},
		{`"2028-01-01T00:00:00Z"`, `"next year"`, `"next year" is not a time`},
		{`"2026-12-24T00:00:00Z"`, `"2030-01-01T00:00:00Z"`, `quotas[0] ("alpha"): updated is in the future`},
	} {
		_, err := Import(w.Ctx, w.Engine(), []byte(strings.Replace(text, c.old, c.replacement, 1)), false)
		if invalid := (*InvalidError)(nil); !errors.As(err, &invalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q: %v, want %q", c.replacement, err, c.want)
		}
	}
	if w.Engine().Store().Health().Revision != revision {
		t.Error("a faulty document wrote something")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fixture(f))
	f.Add([]byte(`{"kind":"slotkeeper-backup","format":1,"commitments":[null],"quotas":[{"project":"a","updated":"0000-01-01T00:00:00+01:00"}]}`))
	f.Add([]byte(`{"kind":"slotkeeper-backup","format":2}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		records, err := parse(text, enginetest.Epoch)
		if invalid := (*InvalidError)(nil); err != nil && (!errors.As(err, &invalid) || records != nil) {
			t.Fatalf("%d records and error %#v", len(records), err)
		}
		l := reservations.NewLedger(reservations.DefaultPolicy())
		l.Apply([]reservations.Write{{Record: &reservations.Settings{Stage: reservations.Ready}}})
		change, _ := l.Decide(enginetest.Epoch.Add(time.Hour), func(tx *reservations.Tx) error { tx.Adopt(records); return nil })
		if _, err := json.Marshal(change.Writes); err != nil || len(change.Writes) < len(records) {
			t.Fatalf("%d records became %d writes: %v", len(records), len(change.Writes), err)
		}
	})
}
