package admin

import (
	"maps"
	"slices"
	"strings"

	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// devicesOf counts devices by class. It is nil if there are none, which the API then leaves out.
func devicesOf(e reservations.Extra) *openapi.Devices {
	counts := openapi.Devices(maps.Collect(e.ByClass().All()))
	if delete(counts, reservations.Places); len(counts) == 0 {
		return nil
	}
	return &counts
}

// extraSums is how the devices and places of some hosts are taken.
type extraSums struct{ capacity, running, held, slots, spare, free reservations.Extra }

func (s extraSums) plus(h reservations.HostStatus) extraSums {
	return extraSums{
		s.capacity.Add(h.Inventory.Extra), s.running.Add(h.Extra.Running), s.held.Add(h.Extra.Held), s.slots.Add(h.Extra.Slots),
		s.spare.Add(h.Extra.Spare), s.free.Add(h.Extra.Free),
	}
}

func (s extraSums) of(name string) openapi.ClassRoom {
	return openapi.ClassRoom{
		Class: name, Capacity: s.capacity.Of(name), Running: s.running.Of(name), Held: s.held.Of(name), Slots: s.slots.Of(name),
		Spare: s.spare.Of(name), Free: s.free.Of(name),
	}
}

// devices has a line for each class and set of traits, or is nil.
func (s extraSums) devices() *[]openapi.ClassRoom {
	var list []openapi.ClassRoom
	for kind := range s.capacity.All() {
		if kind == reservations.Places {
			continue
		}
		room := s.of(kind)
		class, traits := reservations.SplitKind(kind)
		room.Class, room.Traits = class, sentences(traits)
		list = append(list, room)
	}
	if list == nil {
		return nil
	}
	return &list
}

// places is nil where Nova does not limit the number of servers.
func (s extraSums) places() *openapi.ClassRoom {
	if s.capacity.Of(reservations.Places) == 0 {
		return nil
	}
	return new(s.of(reservations.Places))
}

// shortClass names a further class in a sentence.
func shortClass(class string) string {
	if class == reservations.Places {
		return "Room under Nova's limit on servers per host"
	}
	return class
}

// shortagesByClass groups the shortages of some dropped hosts, with the four classes first.
func shortagesByClass(dropped []reservations.Dropped, asked reservations.Resources) [][]shortage {
	byClass := map[string][]shortage{}
	for _, x := range dropped {
		for _, s := range shortagesOn(x, asked) {
			byClass[s.class] = append(byClass[s.class], s)
		}
	}
	order := func(name string) int {
		if class, found := reservations.ParseClass(name); found {
			return int(class)
		}
		return len(asked)
	}
	return slices.SortedFunc(maps.Values(byClass), func(a, b []shortage) int {
		if x, y := order(a[0].class), order(b[0].class); x != y {
			return x - y
		}
		return strings.Compare(a[0].class, b[0].class)
	})
}
