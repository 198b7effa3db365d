package audit

import (
	"cmp"
	"maps"

	"github.com/slotkeeper/slotkeeper/reservations"
)

// checkExtra is checkHosts for devices and places.
func (b *books) checkExtra() (found []Difference) {
	type sums struct{ open, slots, claimedOpen, claimedSlots reservations.Extra }
	hosts := map[string]*sums{}
	for _, room := range b.claimed.rooms {
		h := entry(hosts, room.Host)
		h.claimedOpen, h.claimedSlots = room.OpenExtra, room.SlotsExtra
	}
	for _, record := range b.claimed.records {
		switch r := record.(type) {
		case *reservations.Host:
			h := entry(hosts, r.ID)
			h.open = h.open.Add(r.Inventory.Extra)
		case *reservations.Allocation:
			h := entry(hosts, r.Host)
			h.open = h.open.Sub(r.Extra)
		case *reservations.Hold:
			if r.Host != "" && r.State == reservations.Held {
				h := entry(hosts, r.Host)
				h.open = h.open.Sub(r.Extra)
			}
		case *reservations.Slot:
			h := entry(hosts, r.Host)
			h.slots = h.slots.Add(r.Extra)
		case *reservations.BookedRoom:
			h := entry(hosts, r.Host)
			h.slots = h.slots.Add(r.Extra)
		case *reservations.Spare:
			h := entry(hosts, r.Host)
			h.slots = h.slots.Add(r.Extra)
			for _, place := range r.Places {
				h.slots = h.slots.Add(place.Extra)
			}
		}
	}
	for id, h := range hosts {
		if h.claimedOpen != h.open {
			found = append(found, b.onHost(KindHostSums, id, "its open room is off by %s", h.claimedOpen.Sub(h.open)))
		}
		if h.claimedSlots != h.slots {
			found = append(found, b.onHost(KindHostSums, id, "the sum of its slots is off by %s", h.claimedSlots.Sub(h.slots)))
		}
		for name, n := range h.slots.All() {
			if excess := n - max(h.open.Of(name), 0); excess > 0 {
				found = append(found, b.onHost(KindOversold, id, "its slots exceed its open room by %s=%d", name, excess))
			}
		}
	}
	return found
}

// checkDevices is checkPlacement for the devices on one host, by class.
func (b *books) checkDevices(r read) (found []Difference) {
	consumers := map[string]reservations.Extra{}
	maps.Copy(consumers, r.devices)
	for consumer := range b.allocations[r.host] {
		consumers[consumer] = r.devices[consumer]
	}
	for consumer, inPlacement := range consumers {
		var inLedger reservations.Extra
		if a := b.allocations[r.host][consumer]; a != nil {
			// Its hold's devices count until nova-compute has claimed them.
			if inLedger = devicesOf(a); a.DevicesAwaited && inPlacement.Fits(inLedger) {
				continue
			}
		}
		if inLedger != inPlacement && !b.expects(consumer, r.host) {
			found = append(found, b.onHost(KindAllocation, r.host, "%s has %s in Placement and %s in the ledger",
				consumer, cmp.Or(inPlacement.String(), "no devices"), cmp.Or(inLedger.String(), "no devices")))
		}
	}
	return found
}

func devicesOf(a *reservations.Allocation) reservations.Extra {
	counts := maps.Collect(a.Extra.ByClass().All())
	delete(counts, reservations.Places)
	return reservations.NewExtra(counts)
}
