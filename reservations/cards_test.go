package reservations

import (
	"math/rand/v2"
	"testing"
)

// The test draws what is free on each provider, and counts those that have all of a group.
func TestEnoughFreeDevicesLeaveAGroupItsProviders(t *testing.T) {
	random, tried := rand.New(rand.NewPCG(12, 1)), 0
	for range 50_000 {
		n, classes, wanted := 1+random.IntN(5), 1+random.IntN(3), 1+random.Int64N(2)
		spoilt, enough := map[int]bool{}, true
		for range classes {
			var k kind
			var free int64
			r := deviceRequest{each: 1 + random.Int64N(2), beside: make([]string, classes-1)}
			for i := range n {
				card := Card{Capacity: 1 + random.Int64N(3), MaxUnit: 1 + random.Int64N(8)}
				left := min(random.Int64N(5), card.Capacity)
				k.cards, k.largest, free = append(k.cards, card), max(k.largest, card.Capacity), free+left
				if min(left, card.MaxUnit) < r.each {
					spoilt[i] = true
				}
			}
			enough = enough && free >= k.enoughFor(r, wanted, 1)
		}
		if !enough {
			continue
		}
		if tried++; int64(n-len(spoilt)) < wanted {
			t.Fatalf("%d of %d providers have all %d classes, want %d", n-len(spoilt), n, classes, wanted)
		}
	}
	if tried < 5000 {
		t.Errorf("only %d draws had enough free", tried)
	}
}
