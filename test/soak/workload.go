package main

import (
	"slices"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
)

// start begins one operation. Projects ask for more than they delete, which keeps the cloud full.
func (s *sim) start() {
	switch n := s.rng.IntN(1000); {
	case s.drillIsDue():
		s.drill()
	case s.Profile == Bookings && s.chance(0.15):
		s.useBookings()
	case n < 300:
		s.bootOwner()
	case n < 310: // A burst.
		for range 5 {
			s.bootOwner()
		}
	case n < 610:
		g := pick(s, s.strangerGroups)
		s.boot(pick(s, strangers), pick(s, s.zones), g, pick(s, g.sizes))
	case n < 920:
		s.deleteServer()
	case n < 980:
		s.move()
	case n < 995:
		s.changeCommitments()
	case n < 996:
		s.result.Operations++
		s.crash()
	case !s.Profile.hasHostFaults():
	case !s.Profile.hasFaults() && n != 996: // Each fault leaves everyone in doubt for a while, and terms and bookings are to be judged too.
	case n < 999:
		s.result.Operations++
		s.breakHosts()
	case s.outage == NoCause:
		s.result.Operations++
		s.breakService()
	}
}

// bootOwner mostly stays within the commitment, and sometimes asks for more.
func (s *sim) bootOwner() {
	o := pick(s, s.owners)
	if size := pick(s, o.sizes); size <= s.unused(o) || s.chance(0.1) {
		project := o.project
		if o.guest != "" && s.chance(0.5) {
			project = o.guest
		}
		s.boot(project, o.zone, o.group, size)
	}
}

func (s *sim) boot(project, zone string, g group, size int64) {
	spec := simcloud.CreateSpec{Project: project, Flavor: g.flavor(size), Count: 1}
	if s.chance(0.8) {
		spec.Zone = zone
	}
	switch {
	case s.chance(0.05):
		spec.Count = 2 + s.rng.IntN(3)
	case s.chance(0.005):
		spec.FailFirst = 1
	case s.Profile.hasFaults() && s.chance(0.005):
		h := pick(s, s.hosts)
		spec.Zone, spec.Host, spec.Force = h.zone, h.name, true
	}
	f := &flight{op: s.cloud.StartCreate(spec), project: project, size: size, count: int64(spec.Count), forced: spec.Force}
	s.launch(f)
}

// mishap decides whether a conductor dies: in one create of 5,000, and ten times as often among faults.
func (s *sim) mishap() bool { return s.chance(0.0002) || s.Profile.hasFaults() && s.chance(0.002) }

// pickServer returns a server that is not deleted, if it finds one.
func (s *sim) pickServer() (simcloud.Server, bool) {
	for len(s.servers) > 0 {
		i := s.rng.IntN(len(s.servers))
		if server, ok := s.cloud.Server(s.servers[i]); ok && server.Status != simcloud.StatusDeleted {
			return server, true
		}
		s.servers = slices.Delete(s.servers, i, i+1)
	}
	return simcloud.Server{}, false
}

// deleteServer deletes one server. In a wide world the hundredth time, and every five hundredth after it, is a sweep.
func (s *sim) deleteServer() {
	if s.deletions++; s.Profile.isWide() && s.deletions%500 == 100 {
		s.sweep()
	} else if server, ok := s.pickServer(); ok && (!server.Busy || s.Profile.hasFaults() || s.chance(0.01)) {
		s.launchDelete(server)
	}
}

func (s *sim) launchDelete(server simcloud.Server) *flight {
	f := &flight{op: s.cloud.StartDelete(server.ID), project: server.ProjectID, deletes: server.Status == simcloud.StatusActive && !server.Busy}
	s.launch(f)
	return f
}

// sweep deletes a server on each host of a rack at one instant.
func (s *sim) sweep() {
	freed := 0
	for _, h := range s.hosts[:rackSize] {
		allocations := s.cloud.Allocations(h.name)
		if len(allocations) == 0 {
			continue
		}
		if server, _ := s.cloud.Server(pick(s, allocations).Server); server.Status == simcloud.StatusActive && !server.Busy {
			for f := s.launchDelete(server); !f.op.Done(); {
				s.advance(f)
			}
			freed++
		}
	}
	s.result.MostHostsFreed = max(s.result.MostHostsFreed, freed)
}

func (s *sim) move() {
	server, ok := s.pickServer()
	if !ok || server.Busy || server.Status != simcloud.StatusActive {
		return
	}
	id := server.ID
	g, size := parseFlavor(server.Flavor)
	switch n := s.rng.IntN(10); {
	case n < 4:
		s.launchMove(s.cloud.StartLiveMigrate(id, simcloud.Target{}), server, size)
	case n < 6:
		s.launchMove(s.cloud.StartMigrate(id, ""), server, size)
	case n < 8 && len(g.sizes) > 1:
		if to := pick(s, g.sizes); to != size {
			s.launchMove(s.cloud.StartResize(id, g.flavor(to)), server, to)
		}
	case n < 9:
		s.launch(&flight{op: s.cloud.StartShelve(id), then: func() {
			s.unshelve(server)
		}})
	default:
		s.launch(&flight{op: s.cloud.StartRebuild(id, true)})
	}
}

func (s *sim) unshelve(server simcloud.Server) {
	_, size := parseFlavor(server.Flavor)
	s.launch(&flight{op: s.cloud.StartUnshelve(server.ID), project: server.ProjectID, size: size, count: 1, existing: true})
}

// launchMove follows a move through to its confirmation or revert.
func (s *sim) launchMove(op *simcloud.Op, server simcloud.Server, size int64) *flight {
	_, present := parseFlavor(server.Flavor)
	extra := max(size, present)
	f := &flight{op: op, project: server.ProjectID, size: size, moving: extra, existing: true}
	f.then = func() {
		if now, _ := s.cloud.Server(server.ID); now.Status == simcloud.StatusVerifyResize {
			end := pick(s, []func(string) *simcloud.Op{s.cloud.StartConfirm, s.cloud.StartConfirm, s.cloud.StartRevert})
			s.launch(&flight{op: end(server.ID), project: server.ProjectID, moving: extra})
		}
	}
	s.launch(f)
	return f
}
