package engine

import (
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// The ledger may not have seen yet that a member has lost its host.
func TestServerWithoutAHostIsNotEnded(t *testing.T) {
	for _, onEnd := range []reservations.OnEnd{reservations.Shelve, reservations.Delete} {
		if how, err := nextStep(onEnd, &novaclient.Server{Status: "ERROR"}); how != "" || err == nil {
			t.Errorf("on_end %s without a host: got %q and %v, want no action and a reason", onEnd, how, err)
		}
		if how, err := nextStep(onEnd, &novaclient.Server{Status: "ERROR", Host: "hv-1", Node: "hv-1"}); how == "" || err != nil {
			t.Errorf("on_end %s on a host: got %q and %v, want an action", onEnd, how, err)
		}
	}
}

func TestSlowClockInNovaHidesNoUnshelve(t *testing.T) {
	const behind = 10 * time.Minute
	joined := time.Date(2030, time.March, 5, 9, 0, 0, 0, time.UTC)
	ending := reservations.Ending{Member: &reservations.Member{Instance: "vm", Joined: joined}, Booking: &reservations.Booking{OnEnd: reservations.Delete}}
	for name, c := range map[string]struct {
		unshelved time.Time // By Nova's clock.
		doubted   bool
	}{
		"it was never unshelved":              {time.Time{}, false},
		"it joined by that unshelve":          {joined.Add(-behind), false},
		"it was unshelved five minutes later": {joined.Add(5*time.Minute - behind), true},
	} {
		if err := doubtAbout(ending, &novaclient.Server{ID: "vm"}, c.unshelved, behind); (err != nil) != c.doubted {
			t.Errorf("%s: the doubt is %v", name, err)
		}
	}
}
