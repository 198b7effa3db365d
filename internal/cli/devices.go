package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotkeeper/slotkeeper/openapi"
)

// devices writes counts by class, as in "2 VGPU".
func devices(counts *openapi.Devices) string {
	if counts == nil {
		return ""
	}
	return strings.Join(mapped(slices.Sorted(maps.Keys(*counts)), func(class string) string { return fmt.Sprint((*counts)[class], " ", class) }), ", ")
}

// withDevices adds them to a text about room.
func withDevices(room string, counts *openapi.Devices) string {
	if counts == nil {
		return room
	}
	return room + ", " + devices(counts)
}

// freeDevices writes what a host or zone has free of each class, as in "3 of 8 VGPU".
func freeDevices(rooms *[]openapi.ClassRoom) string {
	if rooms == nil {
		return ""
	}
	free, capacity := map[string]int64{}, map[string]int64{}
	for _, r := range *rooms {
		free[r.Class], capacity[r.Class] = free[r.Class]+r.Free, capacity[r.Class]+r.Capacity
	}
	return strings.Join(mapped(slices.Sorted(maps.Keys(free)), func(class string) string {
		return fmt.Sprintf("%d of %d %s", free[class], capacity[class], class)
	}), ", ")
}

// classRows has a row for each kind of device, and one for the places under Nova's limit on servers.
func classRows(rooms *[]openapi.ClassRoom, places *openapi.ClassRoom, first ...cell) (rows [][]cell) {
	var all []openapi.ClassRoom
	if rooms != nil {
		all = slices.Clone(*rooms)
	}
	if places != nil {
		all = append(all, *places)
	}
	return mapped(all, func(r openapi.ClassRoom) []cell {
		var traits []string
		if r.Traits != nil {
			traits = *r.Traits
		}
		return append(slices.Clone(first), col("Class", r.Class), col("Traits", traits), col("Capacity", r.Capacity),
			col("Running", r.Running), col("Held", r.Held), col("Slots", r.Slots), col("Spare", r.Spare), col("Free", r.Free))
	})
}

func writeClasses(p *page, rows [][]cell) {
	section(p, "Devices and server limits", rows, func(row []cell) []cell { return row })
}
