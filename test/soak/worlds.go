package main

import (
	"fmt"
	"slices"
)

// Profile is a kind of cloud. All have bursts, deletes, moves, failed builds, dead conductors,
// commitment changes, delayed reads, resent scripts, races between replicas and crashes.
type Profile string

// The profiles.
const (
	Single     Profile = "single"      // 12 hosts, and six pools of one flavor each.
	Mixed      Profile = "mixed"       // The pools mix flavors of 16 to 128 GiB, and servers are resized.
	Faults     Profile = "faults"      // As Mixed, with host faults, forced hosts and outages.
	Terms      Profile = "terms"       // As Mixed, with exact, spread, capped and shared pools, a limit on servers per host, and host faults.
	Wide       Profile = "wide"        // 66 hosts in three zones, 108 pools, and sizes that are no powers of two.
	WideFaults Profile = "wide-faults" // As Wide, with the faults of Faults, and a rack that fails at once.
	Devices    Profile = "devices"     // As Mixed, but GPUs on child providers run out, and RAM never does.
	Bookings   Profile = "bookings"    // As Mixed, with bookings that follow each other, and host faults.
)

// Profiles lists them all.
var Profiles = []Profile{Single, Mixed, Faults, Wide, WideFaults, Devices, Terms, Bookings}

func (p Profile) hasFaults() bool { return p == Faults || p == WideFaults }
func (p Profile) isWide() bool    { return p == Wide || p == WideFaults }

func (p Profile) hasHostFaults() bool { return p.hasFaults() || p == Terms || p == Bookings }

// All sizes here are in GiB. Every flavor and host has a vCPU per 4 GiB.
const gib = 1024

// rootGB is the disk of every flavor.
const rootGB = 10

// group is a flavor group. A size is repeated to make it likelier.
type group struct {
	name  string
	sizes []int64
}

var (
	mixed  = group{"mixed", []int64{16, 16, 16, 16, 32, 32, 32, 64, 64, 128}}
	odd    = group{"odd", []int64{12, 12, 12, 12, 20, 20, 28, 28, 56, 88}}
	only16 = group{"only16", []int64{16}}
	only24 = group{"only24", []int64{24}}
	only32 = group{"only32", []int64{32}}
	only64 = group{"only64", []int64{64}}
	groups = []group{mixed, odd, only16, only24, only32, only64}
)

func (g group) smallest() int64 { return slices.Min(g.sizes) }

// divisible reports whether the smallest flavor divides all others. If not, a boot can leave a
// part of a slot that no flavor fits.
func (g group) divisible() bool {
	return !slices.ContainsFunc(g.sizes, func(size int64) bool { return size%g.smallest() != 0 })
}

func (g group) flavor(size int64) string { return fmt.Sprintf("%s_m%d", g.name, size) }

// parseFlavor returns a flavor's group and size.
func parseFlavor(name string) (group, int64) {
	for _, g := range groups {
		for _, size := range g.sizes {
			if g.flavor(size) == name {
				return g, size
			}
		}
	}
	panic("unknown flavor " + name)
}

// world is what a run starts with. About 60 % of it is committed.
type world struct {
	hosts  []host
	zones  []string
	owners []*owner
	// strangers boot flavors of these groups.
	strangerGroups []group
	// increment is the size by which commitments change.
	increment int64
	// occupied is the share of each host, in percent, that strangers' servers take at the start.
	occupied int64
	// serverLimit is Nova's max_instances_per_host, or zero.
	serverLimit int
}

type host struct {
	name, zone string
	size       int64
}

// rackSize is how many hosts fail, or free room, at one instant in a wide world. That is more than
// a call refreshes (16) or a change records (32), and they carry slots of more pools than one
// change repairs (64). The largest zone also has more hosts than a trade tries (8).
const rackSize = 36

func (w *world) addHost(zone string, size int64) {
	w.hosts = append(w.hosts, host{fmt.Sprintf("hv-%02d", len(w.hosts)+1), zone, size})
}

func (w *world) addOwner(zone string, g group, committed int64) {
	w.owners = append(w.owners, &owner{
		project: fmt.Sprintf("owner-%d", len(w.owners)+1), zone: zone, group: g, committed: committed, committedAtMost: committed,
	})
}

func newWorld(p Profile) world {
	if p.isWide() {
		return wideWorld()
	}
	w := world{zones: []string{"az-a"}, strangerGroups: []group{mixed}, increment: 64}
	for _, size := range []int64{512, 512, 512, 512, 512, 512, 384, 384, 384, 384, 256, 256} {
		w.addHost(w.zones[0], size)
	}
	if p == Terms {
		return termsWorld(w)
	}
	for i, committed := range []int64{768, 640, 640, 512, 320, 192} {
		g := mixed
		if p == Single {
			g = []group{only64, only32, only16}[i%3]
		}
		w.addOwner(w.zones[0], g, committed)
	}
	return w
}

func wideWorld() world {
	w := world{zones: []string{"az-a", "az-b", "az-c"}, strangerGroups: []group{mixed, odd}, increment: 48, occupied: 30}
	for z, size := range []struct{ hosts, pools int }{{48, 81}, {12, 18}, {6, 9}} {
		for i := range size.hosts {
			w.addHost(w.zones[z], []int64{368, 496, 624}[i%3])
		}
		for i := range size.pools {
			w.addOwner(w.zones[z], []group{odd, mixed, only24}[i%3], []int64{144, 240, 96, 288, 144}[i%5])
		}
	}
	return w
}
