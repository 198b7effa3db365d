package reservations

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
)

// HostRead is one successful read of a host in Placement.
type HostRead struct {
	Host        string
	Began       Mark
	Allocations map[string]Resources // By consumer.
	// Inventory is set if it was read too. Service is needed only for a host that is new.
	Inventory *Inventory
	Service   *Service
}

// ObserveHosts records reads of Placement. It returns the hosts whose read was
// overtaken by newer facts, and so was ignored.
func (tx *Tx) ObserveHosts(reads []HostRead) (overtaken []string) {
	tx.begin(StepObserve)
	for i := range reads {
		read := &reads[i]
		facts := tx.Host(read.Host)
		if facts == nil && (read.Inventory == nil || read.Service == nil) {
			continue
		}
		h := tx.host(read.Host)
		tx.litter = append(tx.litter, h)
		if tx.overtaken(h, read) {
			overtaken = append(overtaken, read.Host)
			continue
		}
		if read.Inventory != nil {
			next := Host{ID: read.Host}
			if facts != nil {
				next = *facts
			} else {
				next.Service = *read.Service
			}
			next.Inventory = *read.Inventory
			tx.putHost(&next)
		}
		tx.reconcile(h, read.Allocations)
	}
	tx.settle()
	return overtaken
}

// overtaken reports whether a read may be older than what the ledger has. Placement's
// generation cannot tell, since it does not rise when room is freed.
func (tx *Tx) overtaken(h *host, read *HostRead) bool {
	same := len(h.allocations) == len(read.Allocations)
	for consumer, size := range read.Allocations {
		old := h.allocations[consumer]
		same = same && old != nil && old.Size == size
		if in := tx.instances[consumer]; in != nil && h.holds > 0 {
			if hold := in.holdOn(h.id); hold != nil && hold.State == Held && tx.changedSince(in.holdChanged, read.Began) {
				return true // The allocation may be the hold's, or left from before it.
			}
		}
	}
	return !same && tx.changedSince(h.changed, read.Began)
}

// reconcile makes a host's allocations those of a read.
func (tx *Tx) reconcile(h *host, read map[string]Resources) {
	var arrived, left []string
	for consumer, size := range read {
		if old := h.allocations[consumer]; old == nil || old.Size != size {
			arrived = append(arrived, consumer)
		}
	}
	for consumer, old := range h.allocations {
		if size, present := read[consumer]; !present || size != old.Size {
			left = append(left, consumer)
		}
	}
	slices.Sort(arrived)
	slices.Sort(left)

	// Consumers that we know come first, so that their holds are not taken for a stranger's.
	slices.SortStableFunc(arrived, func(a, b string) int { return cmp.Compare(len(tx.HoldsOf(b)), len(tx.HoldsOf(a))) })

	var gone []*Allocation
	for _, consumer := range left {
		gone = append(gone, h.allocations[consumer])
		tx.remove(h.allocations[consumer])
	}
	for _, consumer := range arrived {
		a := &Allocation{Host: h.id, Consumer: consumer, Size: read[consumer]}
		if i := tx.predecessor(a, gone); i >= 0 {
			a.Project, a.Group = gone[i].Project, gone[i].Group
			if gone[i].Instance() != consumer {
				a.Moving = gone[i].Instance()
			}
			gone = slices.Delete(gone, i, i+1)
			tx.put(a)
		} else {
			tx.arrive(h, a)
		}
		tx.claim(a)
	}
	if h.holds > 0 {
		for _, consumer := range slices.Sorted(maps.Keys(read)) {
			tx.claim(h.allocations[consumer])
		}
	}
	for _, a := range gone {
		tx.free(h.id, a.Project, a.Group, a.Size)
		tx.forgetIfGone(tx.instances[a.Instance()])
	}
}

// predecessor finds the allocation that a new one takes over: Nova hands a server's room
// to its migration, under an ID we cannot know yet, and back again on a revert.
func (tx *Tx) predecessor(a *Allocation, gone []*Allocation) int {
	in := tx.instances[a.Consumer]
	stranger := in == nil || in.server == nil && len(in.holds) == 0
	best := -1
	for i, old := range gone {
		owner := tx.instances[old.Instance()]
		switch {
		case old.Size != a.Size || old.Project == "":
		case old.Moving == a.Consumer:
			return i
		case stranger && old.Moving == "" && (owner.server == nil || !owner.server.gone()):
			// Among servers of one size, the one that is known to be moving is the likeliest.
			if best < 0 || len(owner.holds) > 0 || owner.server != nil && owner.server.Busy {
				best = i
			}
		}
	}
	return best
}

// arrive records a new allocation. One that no firm hold expected is cut out of its own
// pool's slot, so that it displaces no other.
func (tx *Tx) arrive(h *host, a *Allocation) {
	in := tx.touchInstance(a.Consumer)
	hold := in.holdOn(h.id)
	if in.empty() && a.Project == "" {
		if hold = tx.movedOn(h, a.Size); hold != nil {
			a.Moving = hold.Instance
		}
	}
	switch {
	case hold != nil:
		a.Project, a.Group = hold.Project, hold.Group
	case len(in.holds) > 0:
		latest := in.holds[len(in.holds)-1]
		a.Project, a.Group = latest.Project, latest.Group
	case in.server != nil:
		a.Project, a.Group = in.server.Project, in.server.Group
	}
	if p := tx.pools[PoolKey{a.Project, a.Group, h.zone.name}]; p != nil && (hold == nil || hold.State != Held) {
		tx.cutFromSlot(p, h, in.countsIn(p), a.Size)
	}
	tx.put(a)
}

// movedOn finds a firm hold whose server has landed and begun a move before we saw its claim.
// All that Placement then shows of it is an allocation of a migration that we do not know.
func (tx *Tx) movedOn(h *host, size Resources) *Hold {
	if h.holds == 0 {
		return nil
	}
	holds := tx.holdsWhere(func(in *instance, hold *Hold) bool {
		return hold.Host == h.id && hold.State == Held && hold.Size == size && !slices.Contains(hold.Sources, h.id) &&
			(tx.home(in) == h || hold != in.holds[len(in.holds)-1] && in.holds[len(in.holds)-1].Move)
	})
	if len(holds) == 0 {
		return nil
	}
	return holds[0]
}

// claim lets an allocation replace the firm hold that was taken for it.
func (tx *Tx) claim(a *Allocation) {
	for _, hold := range tx.HoldsOf(a.Instance()) {
		mine := tx.instances[hold.Instance].hasClaim(hold)
		if a.Moving != "" {
			mine = a.Size == hold.Size && !slices.Contains(hold.Sources, a.Host)
		}
		if hold.Host == a.Host && hold.State == Held && mine {
			claimed := *hold
			claimed.State = Claimed
			tx.put(&claimed)
			tx.emit(Event{Kind: HoldClaimed, Hold: &claimed, Host: a.Host})
			if unclaimed := hold.Size.Sub(a.Size).floor(); !unclaimed.IsZero() {
				tx.free(a.Host, hold.Project, hold.Group, unclaimed)
			}
		}
	}
}

// putHost records a host's facts. Whatever room they add is offered to needy pools.
func (tx *Tx) putHost(next *Host) {
	old := tx.Host(next.ID)
	if reflect.DeepEqual(old, next) {
		return
	}
	tx.put(next)
	if old == nil || !sameButGeneration(*old, *next) {
		h := tx.host(next.ID)
		tx.vacated = append(tx.vacated, h)
		for _, slot := range h.slots {
			if p := tx.pools[slot.Pool]; !h.takesSlots() || !tx.suits(p, h) {
				tx.unserved = append(tx.unserved, p)
			}
		}
	}
}

// ObserveServices records what Nova says about hosts, by provider ID. Hosts that it
// does not mention stay as they are.
func (tx *Tx) ObserveServices(services map[string]Service) {
	tx.begin(StepObserve)
	for _, id := range slices.Sorted(maps.Keys(services)) {
		if old := tx.Host(id); old != nil {
			next := *old
			next.Service = services[id]
			tx.putHost(&next)
		}
	}
	tx.settle()
}

// RemoveHost forgets a host that Placement has deleted. Its slots move in the same change.
func (tx *Tx) RemoveHost(id string) {
	tx.begin(StepObserve)
	facts := tx.Host(id)
	if facts == nil {
		return
	}
	h := tx.host(id)
	for _, consumer := range slices.Sorted(maps.Keys(h.allocations)) {
		a := h.allocations[consumer]
		tx.remove(a)
		tx.forgetIfGone(tx.instances[a.Instance()])
	}
	tx.remove(facts)
	tx.settle()
}

// Cordon keeps new slots off a host, and has the planner move those that are there.
// An empty reason lifts it. It reports whether the host exists.
func (tx *Tx) Cordon(id, reason string) bool {
	old := tx.Host(id)
	if old == nil {
		return false
	}
	next := *old
	next.Cordon = reason
	tx.putHost(&next)
	tx.settle()
	return true
}

// ObserveFlavors records Nova's flavors. A group that has commitments keeps its last
// flavors when Nova lists none for it, so that its slots stay.
func (tx *Tx) ObserveFlavors(flavors []Flavor) {
	tx.begin(StepObserve)
	listed := map[string]bool{}
	for _, g := range tx.policy.Sort(flavors) {
		listed[g.Name] = true
	}
	flavors = slices.Clone(flavors)
	for _, c := range tx.commitments {
		if g := tx.groups[c.Group]; g != nil && c.Status.Live() && !listed[g.Name] {
			flavors, listed[g.Name] = append(flavors, g.Flavors...), true
		}
	}
	for i := range flavors {
		if len(flavors[i].ExtraSpecs) == 0 {
			flavors[i].ExtraSpecs = nil // As it comes back from a store.
		}
	}
	slices.SortFunc(flavors, compareFlavors)
	if next := (&Catalog{Flavors: flavors}); !reflect.DeepEqual(tx.catalog, next) {
		tx.put(next)
	}
}
