package reservations

import (
	"cmp"
	"reflect"
	"slices"
	"time"
)

// Step is the kind of a change. A store checks each kind in its own way.
type Step string

// The kinds of change.
const (
	StepHold    Step = "hold"    // Room is promised to an instance.
	StepConfirm Step = "confirm" // A server has landed, and its other holds go.
	StepRelease Step = "release" // Holds go.
	StepObserve Step = "observe" // What was read from OpenStack is recorded.
	StepPlan    Step = "plan"    // Commitments, slots or settings change.
)

// Change is the outcome of a decision. It stays valid after other changes, as long
// as none of them touches a scope that it needs and its rooms do not overflow.
type Change struct {
	Step   Step
	Writes []Write
	// Rooms has what the writes add to each host's sums.
	Rooms []Room
	// Needs and Touches name scopes, such as a pool or an instance. They have no white space.
	Needs, Touches []string
	// Forced is set on a hold that Nova will claim whether or not it fits.
	Forced bool
	Events []Event
}

// Room is the two sums that guard a host against oversale, or a difference in them.
type Room struct {
	Host string
	// Open is capacity less allocations and firm holds. It is negative on an overfull host.
	Open  Resources
	Slots Resources
	// OpenExtra and SlotsExtra are the same in the further classes.
	OpenExtra, SlotsExtra Extra
}

func (h *host) room() Room {
	return Room{h.id, h.open.Resources, h.slotted.Resources, h.open.extra, h.slotted.extra}
}

// Add returns the sums of r's host with a difference added.
func (r Room) Add(o Room) Room {
	return Room{r.Host, r.Open.Add(o.Open), r.Slots.Add(o.Slots), r.OpenExtra.Add(o.OpenExtra), r.SlotsExtra.Add(o.SlotsExtra)}
}

func (r Room) sub(o Room) Room {
	return Room{r.Host, r.Open.Sub(o.Open), r.Slots.Sub(o.Slots), r.OpenExtra.Sub(o.OpenExtra), r.SlotsExtra.Sub(o.SlotsExtra)}
}

// EventKind is something worth counting or telling an operator.
type EventKind string

// The kinds of event.
const (
	HoldTaken     EventKind = "held"
	HoldClaimed   EventKind = "claimed"
	HoldConfirmed EventKind = "confirmed"
	HoldReleased  EventKind = "released"
	HoldCollected EventKind = "collected"
	SlotDisplaced EventKind = "displaced"
	PoolShort     EventKind = "short"
	PoolWhole     EventKind = "whole"
)

// Event is something that a change does. Fields that do not apply are zero.
type Event struct {
	Kind   EventKind
	Hold   *Hold
	Pool   PoolKey
	Host   string
	Reason string
	Since  time.Time // When the spell began, for PoolShort and PoolWhole.
}

// Tx is a decision under way. The ledger shows its writes until it ends.
type Tx struct {
	*Ledger
	now    time.Time
	step   Step
	forced bool

	undo   []Write
	done   []Write
	events []Event

	touched touched

	pending
	// alsoNeeds and alsoTouches are scopes that do not follow from the writes.
	alsoNeeds, alsoTouches []string
	// unprotectedSlots is set if slots found room, but no spare for their host.
	unprotectedSlots bool
	// trades counts the tries at a trade so far.
	trades int
	// See owedToOthers.
	owed        map[*host]space
	owedIsKnown bool
}

// touched is what a decision has written to. For hosts it has the sums from before.
type touched struct {
	hosts     map[*host]Room
	pools     map[*pool]struct{}
	instances map[*instance]struct{}
}

// Decide runs a decision, settles the room that it has freed or overfilled, and returns
// what it would change. The ledger is left as it was.
func (l *Ledger) Decide(now time.Time, decide func(*Tx) error) (Change, error) {
	tx := &Tx{
		Ledger: l, now: storedTime(now),
		touched: touched{map[*host]Room{}, map[*pool]struct{}{}, map[*instance]struct{}{}},
	}
	l.tx = tx
	defer func() {
		tx.rollback(savepoint{})
		l.tx = nil
		l.dropEmpty()
	}()
	if err := decide(tx); err != nil {
		return Change{}, err
	}
	tx.settle()
	return tx.change(), nil
}

// Now returns the time of the decision.
func (tx *Tx) Now() time.Time { return tx.now }

// begin names the change after the first thing that it does.
func (tx *Tx) begin(step Step) { tx.step = cmp.Or(tx.step, step) }

func (tx *Tx) write(w Write) {
	tx.checkpoint()
	tx.undo = append(tx.undo, tx.swap(w))
	tx.done = append(tx.done, w)
}

func (tx *Tx) put(r Record)    { tx.write(Write{Record: r}) }
func (tx *Tx) remove(r Record) { tx.write(Write{Record: r, Remove: true}) }
func (tx *Tx) emit(e Event)    { tx.events = append(tx.events, e) }

// restOn makes the decision conflict with any other that rests on the same scope.
func (tx *Tx) restOn(scope string) {
	tx.alsoNeeds, tx.alsoTouches = append(tx.alsoNeeds, scope), append(tx.alsoTouches, scope)
}

type savepoint struct{ writes, events, freed, vacated int }

func (tx *Tx) savepoint() savepoint {
	return savepoint{len(tx.undo), len(tx.events), len(tx.freed), len(tx.vacated)}
}

func (tx *Tx) rollback(to savepoint) {
	for _, w := range slices.Backward(tx.undo[to.writes:]) {
		tx.swap(w)
	}
	tx.undo, tx.done, tx.events = tx.undo[:to.writes], tx.done[:to.writes], tx.events[:to.events]
	tx.freed, tx.vacated = tx.freed[:min(to.freed, len(tx.freed))], tx.vacated[:min(to.vacated, len(tx.vacated))]
}

// change sums up the writes, leaving out those that end where they began.
func (tx *Tx) change() Change {
	c := Change{Step: cmp.Or(tx.step, StepPlan), Forced: tx.forced, Events: slices.Clone(tx.events)}
	type span struct{ first, last int }
	spans, keys := make(map[string]span, len(tx.done)), make([]string, 0, len(tx.done))
	for i, w := range tx.done {
		k := w.Record.Key()
		s, seen := spans[k]
		if !seen {
			s.first, keys = i, append(keys, k)
		}
		spans[k] = span{s.first, i}
	}
	for _, k := range keys {
		before, after := tx.undo[spans[k].first], tx.done[spans[k].last]
		if before.Remove && after.Remove || before.Remove == after.Remove && reflect.DeepEqual(before.Record, after.Record) {
			continue
		}
		c.Writes = append(c.Writes, after)
		switch r := after.Record.(type) {
		case *Allocation:
			c.Needs = append(c.Needs, key("host", r.Host))
		case *Slot, *Hold, *Server, *PoolRecord: // Their pool or instance is needed below.
		default:
			c.Needs = append(c.Needs, k)
		}
	}
	if len(c.Writes) == 0 {
		return Change{Step: c.Step}
	}

	for p := range tx.touched.pools {
		c.Needs = append(c.Needs, key("pool", p.key.parts()...))
	}
	for in := range tx.touched.instances {
		c.Needs = append(c.Needs, key("server", in.id))
	}
	slices.Sort(c.Needs)
	c.Needs = slices.Compact(c.Needs)
	c.Touches = append(slices.Clone(c.Needs), slices.Compact(slices.Sorted(slices.Values(tx.alsoTouches)))...)
	if len(tx.alsoNeeds) > 0 {
		c.Needs = slices.Compact(slices.Sorted(slices.Values(append(c.Needs, tx.alsoNeeds...))))
	}
	for h, before := range tx.touched.hosts {
		if delta := h.room().sub(before); delta != (Room{Host: h.id}) {
			c.Rooms = append(c.Rooms, delta)
			c.Touches = append(c.Touches, key("host", h.id))
		}
	}
	slices.SortFunc(c.Rooms, func(a, b Room) int { return cmp.Compare(a.Host, b.Host) })
	return c
}

// Rooms returns the sums of every host that has any.
func (l *Ledger) Rooms() []Room {
	rooms := make([]Room, 0, len(l.hosts))
	for _, h := range l.hosts {
		if !h.open.IsZero() || !h.slotted.IsZero() {
			rooms = append(rooms, h.room())
		}
	}
	return rooms
}
