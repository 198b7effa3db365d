package metrics

import (
	"github.com/slotkeeper/slotkeeper/cache"
	"github.com/slotkeeper/slotkeeper/reservations"
)

var (
	failoverSpare         = describeAmount("failover_spare", "that is kept for failover, the places of servers on failed hosts included", "zone")
	failoverSpareDevices  = describe("failover_spare_devices", "Devices that are kept for failover, for each class that the zone has.", "zone", "class")
	failoverLargestLoad   = describeAmount("failover_largest_load", "of the largest protected load of one host", "zone")
	failoverExposed       = describe("failover_exposed_hosts", "Hosts whose protected load would not all find a place. Only zones with failover have it.", "zone")
	failoverUnprotectable = describe("failover_unprotectable", "Servers and pieces of slots that could go to no other host.", "zone")
	failoverEvacuees      = describe("failover_waiting_servers", "Servers on hosts that are down or disabled, for which a place is kept.", "zone")
)

// collectFailover reads a copy of the ledger, since it looks at every host. Without failover it needs none.
func collectFailover(s scrape, store *cache.Store, totals map[string]*reservations.ZoneTotals) {
	var zones []string
	if store.View(func(l *reservations.Ledger) { zones = l.FailoverZones() }); len(zones) == 0 {
		return
	}
	statuses := make([]reservations.FailoverStatus, len(zones))
	store.Read(func(l *reservations.Ledger) {
		for i, zone := range zones {
			statuses[i] = l.FailoverStatus(zone)
		}
	})
	for _, f := range statuses {
		s.room(failoverSpare, f.Spare.Add(f.Placed), f.Zone)
		if z := totals[f.Zone]; z != nil {
			for class := range z.Extra.Capacity.All() {
				if class != reservations.Places {
					s.gauge(failoverSpareDevices, float64(f.SpareExtra.Of(class)), f.Zone, class)
				}
			}
		}
		s.room(failoverLargestLoad, f.LargestLoad, f.Zone)
		s.gauge(failoverExposed, float64(len(f.Exposed)), f.Zone)
		s.gauge(failoverUnprotectable, float64(len(f.Unprotectable)), f.Zone)
		s.gauge(failoverEvacuees, float64(len(f.Moves)), f.Zone)
	}
}
