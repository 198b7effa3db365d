package main

import (
	"slices"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
)

var strangers = []string{"stranger-1", "stranger-2"}

func inventories(size int64) simcloud.Inventories {
	return simcloud.Totals(simcloud.Resources{MemoryMB: size * gib, VCPU: size / 4, DiskGB: 4096})
}

// build makes the world's cloud, its replicas and its commitments.
func (s *sim) build() {
	s.cloud = simcloud.New(simcloud.Options{
		Clock: s.clock, Seed: s.Seed, Hook: s.hook, Shape: simcloud.Shape(s.Seed % 3), ResizeToSameHost: true,
		NoBackstop: s.Profile.hasFaults(), KeepDeleted: 2000, PCIAliases: enginetest.SteppedPolicy().PCIAliases,
	})
	s.cloud.SetInterceptor(s.delayRead)
	for _, g := range groups {
		for _, size := range slices.Compact(slices.Clone(g.sizes)) {
			s.must(s.cloud.AddFlavor(simcloud.Flavor{
				Name: g.flavor(size), MemoryMB: size * gib, VCPUs: size / 4, RootGB: rootGB,
				ExtraSpecs: s.extraSpecs(g, size),
			}))
		}
	}
	for _, o := range s.owners {
		for _, project := range o.projects() {
			s.cloud.AddProject(simcloud.Project{ID: project})
		}
		s.firstCommitted += o.committed
	}
	for _, project := range strangers {
		s.cloud.AddProject(simcloud.Project{ID: project})
	}
	for _, h := range s.hosts {
		_, err := s.cloud.AddHost(simcloud.HostSpec{Name: h.name, Zone: h.zone, Inventories: inventories(h.size)})
		s.must(err)
		s.addCards(h)
		s.occupy(h)
	}

	s.resting = true
	for i := range s.replicas {
		if s.replicas[i] = s.newReplica(); s.err != nil {
			return
		}
	}
	s.rest(3 * time.Second)
	s.limitServers()
	for _, o := range s.owners {
		s.must(s.commit(s.pickReplica(), o.commitment(o.committed)))
	}
	s.bookCourse()
	s.enableFailover()
	s.startOnlooker()
	s.resting = false
}

// occupy gives a host the strangers' servers that it starts with.
func (s *sim) occupy(h host) {
	for room := h.size * s.occupied / 100; room >= odd.smallest(); {
		if size := pick(s, odd.sizes); size <= room {
			id, err := s.cloud.AddServer(simcloud.ServerSpec{Project: pick(s, strangers), Flavor: odd.flavor(size), Host: h.name, Old: true})
			s.must(err)
			s.servers, room = append(s.servers, id), room-size
		}
	}
}

func (s *sim) rest(d time.Duration) {
	for ; d > 0; d -= time.Second {
		s.pass(time.Second)
	}
}
