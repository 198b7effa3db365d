package limes

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"testing"
)

type exchange struct {
	Method, Path         string
	RequestHeaders       map[string]string
	Request, Response    json.RawMessage
	Status               int
	RequiresConfirmation *bool
}

type recording struct{ LimesAPI, Liquid []exchange }

func recordings(t testing.TB) map[string]recording {
	t.Helper()
	files, _ := filepath.Glob("testdata/*.json")
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	all := map[string]recording{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Clean(file))
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(file)] = decode[recording](t, data)
	}
	return all
}

func decode[T any](t testing.TB, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func roundTrip[T any](t *testing.T, data []byte) {
	t.Helper()
	out, err := json.Marshal(decode[T](t, data))
	if err != nil {
		t.Fatal(err)
	}
	want := bytes.ReplaceAll(data, []byte("16384 MiB"), []byte("16 GiB"))
	if !reflect.DeepEqual(decode[any](t, out), decode[any](t, want)) {
		t.Errorf("wrote %s, recorded %s", out, want)
	}
}

func TestRecordedBodiesSurviveOurTypes(t *testing.T) {
	for name, r := range recordings(t) {
		t.Run(name, func(t *testing.T) {
			for _, x := range r.Liquid {
				switch path.Base(x.Path) {
				case "info":
					roundTrip[ServiceInfo](t, x.Response)
				case "report-capacity":
					roundTrip[CapacityRequest](t, x.Request)
					roundTrip[CapacityReport](t, x.Response)
				case "report-usage":
					roundTrip[UsageRequest](t, x.Request)
					roundTrip[UsageReport](t, x.Response)
				case "quota":
					roundTrip[QuotaRequest](t, x.Request)
				case "change-commitments":
					roundTrip[ChangeRequest](t, x.Request)
					if x.Status == 200 {
						roundTrip[ChangeResponse](t, x.Response)
					}
					if got := decode[ChangeRequest](t, x.Request).RequiresConfirmation(); got != *x.RequiresConfirmation {
						t.Errorf("RequiresConfirmation = %v, unlike Limes", got)
					}
				default:
					t.Errorf("unknown route %s", x.Path)
				}
			}
		})
	}
}

func TestConfirmationBeyondTheRecordings(t *testing.T) {
	one := func(from, to Status, n uint64) []CommitmentChange {
		return []CommitmentChange{{OldStatus: from, NewStatus: to, Amount: n}}
	}
	for name, c := range map[string]struct {
		change ResourceChange
		want   bool
	}{
		"guarantee":         {ResourceChange{0, 0, 0, 4, one(StatusNone, StatusGuaranteed, 4)}, true},
		"guarantee starts":  {ResourceChange{1, 5, 4, 0, one(StatusGuaranteed, StatusConfirmed, 4)}, false},
		"guarantee deleted": {ResourceChange{1, 1, 4, 0, one(StatusGuaranteed, StatusNone, 4)}, false},
		"expiry":            {ResourceChange{5, 1, 0, 0, one(StatusConfirmed, StatusExpired, 4)}, false},
		"superseded":        {ResourceChange{5, 1, 0, 0, one(StatusConfirmed, StatusSuperseded, 4)}, true},
		"totals stand":      {ResourceChange{5, 5, 0, 0, one(StatusConfirmed, StatusNone, 4)}, false},
		"sum wraps":         {ResourceChange{1, 2, 0, 0, one(StatusConfirmed, StatusNone, math.MaxUint64)}, true},
	} {
		if got := c.change.requiresConfirmation(); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMissingStatusIsNoDeletion(t *testing.T) {
	for _, body := range []string{`null`, `{"uuid":"a"}`, `{"uuid":"a","newStatus":""}`} {
		if json.Unmarshal([]byte("["+body+"]"), new([]CommitmentChange)) == nil {
			t.Errorf("accepted %s", body)
		}
	}
}

func FuzzChangeRequest(f *testing.F) {
	for _, r := range recordings(f) {
		for _, x := range r.Liquid {
			f.Add([]byte(x.Request))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var r ChangeRequest
		if json.Unmarshal(data, &r) != nil {
			return
		}
		// Go reads a few time zone offsets that it will not write.
		if out, err := json.Marshal(r); err == nil && decode[ChangeRequest](t, out).RequiresConfirmation() != r.RequiresConfirmation() {
			t.Errorf("%s changed its meaning as %s", data, out)
		}
	})
}
