package main

import (
	"fmt"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// In the profile Devices every server needs a GPU for each 16 GiB, and a host has four times the RAM that its
// GPUs can use. The books go on counting in GiB, with the GPUs as the capacity. So every rule judges
// devices there, and a ledger that kept only RAM would break them.
const (
	gibPerGPU   = 16
	gpusPerCard = 8
	gpuClass    = "CUSTOM_PCI_GPU"
	spareRAM    = 4
)

func (s *sim) extraSpecs(g group, size int64) map[string]string {
	specs := map[string]string{"quota:hw_version": g.name}
	if s.Profile == Devices {
		specs["pci_passthrough:alias"] = fmt.Sprint("gpu:", size/gibPerGPU)
	}
	return specs
}

func (s *sim) addCards(h host) {
	if s.Profile == Devices {
		s.must(s.cloud.SetInventories(h.name, inventories(spareRAM*h.size)))
		s.must(s.cloud.AddCards(h.name, int(h.size/gibPerGPU/gpusPerCard), gpuClass, gpusPerCard))
	}
}

// cloudHosts returns the hosts with the capacity that servers can use.
func (s *sim) cloudHosts() []simcloud.Host {
	hosts := s.cloud.Hosts()
	if s.Profile == Devices {
		for i := range hosts {
			hosts[i].Capacity.MemoryMB /= spareRAM
		}
	}
	return hosts
}

// spareGiB is what a host's spare takes of the capacity in the books. Its margin may keep RAM that has no GPU beside it.
func (s *sim) spareGiB(h simcloud.Host, status reservations.HostStatus) int64 {
	ram := status.Spare[reservations.MemoryMB] / gib
	if s.Profile != Devices {
		return ram
	}
	withoutGPUs := (spareRAM - 1) * h.Capacity.MemoryMB / gib
	return max(status.Extra.Spare.Of(gpuClass)*gibPerGPU, ram-withoutGPUs)
}

func (s *sim) compareDevices(l *reservations.Ledger, h simcloud.Host) {
	status, _ := l.HostStatus(h.ID)
	if _, used := s.cloud.Devices(h.Name, gpuClass); status.Extra.Running.Of(gpuClass) != used {
		s.violate(RuleTrue, "%s has %s in use in the ledger and %d in Placement", h.Name, status.Extra.Running, used)
	}
}
