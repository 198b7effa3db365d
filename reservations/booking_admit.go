package reservations

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// BookingRefusal is why a booking cannot be made or changed, although what was asked is well-formed.
type BookingRefusal struct {
	// Field is what to change in the request, if one thing is.
	Field, Reason string
}

func (r *BookingRefusal) Error() string { return r.Reason }

func refusef(field, format string, args ...any) error {
	return &BookingRefusal{field, fmt.Sprintf(format, args...)}
}

// Clash is an occurrence for which there is too little room.
type Clash struct {
	Occurrence int
	Start, End time.Time
	// Fits is how many servers could be had then.
	Fits int64
	// Next is the first later start at which all could, or zero.
	Next time.Time
	// Cause is set if no host would take the flavor at any time.
	Cause string
	// Failover is set if the zone keeps room for failover, which a booking cannot have.
	Failover bool
}

func (c *Clash) Error() string {
	return fmt.Sprintf("occurrence %d has room for only %d of the servers", c.Occurrence+1, c.Fits)
}

// BookOptions are the circumstances of a change to a booking.
type BookOptions struct {
	// SelfService applies the limits for a project's own users.
	SelfService bool
	// EndServers consents to what the change does to members.
	EndServers bool
}

// Book makes a booking, or gives one new terms: a count, or other occurrences in place of those that are
// not over. It takes b over. All occurrences get their room, or the error is a *Clash or a *BookingRefusal.
func (tx *Tx) Book(b *Booking, opts BookOptions) error {
	old, policy := tx.bookings[b.ID], &tx.policy.Bookings
	if old == nil {
		if policy.OnEnd == "" {
			return refusef("", "bookings are off until the operator sets bookings.on_end, which says what happens to a booking's servers at its end")
		}
		b.OnEnd, b.TurnoverSeconds, b.Created = policy.OnEnd, policy.turnoverSeconds(), tx.now
	}
	b.SelfService = b.SelfService || old == nil && opts.SelfService
	tx.revise(b, old)
	tx.restOn(key("bookings-of", b.Project))
	if err := cmp.Or(tx.NeedFormat2("bookings"), tx.cutMembers(b, old, opts.EndServers)); err != nil {
		return err
	}
	grows := func(i int) bool {
		return old == nil || i >= len(old.Occurrences) || i >= b.Next(tx.now) && (b.Count > old.Count || b.Occurrences[i].End.After(old.Occurrences[i].End))
	}
	firstGrown := b.Closed
	for firstGrown < len(b.Occurrences) && !grows(firstGrown) {
		firstGrown++
	}
	if firstGrown == len(b.Occurrences) {
		tx.placeBooking(b, false)
		tx.put(b)
		tx.settle()
		return nil
	}

	if err := tx.mayGrow(b); err != nil {
		return err
	}
	if opts.SelfService {
		if err := tx.checkProjectLimits(b); err != nil {
			return err
		}
	}
	start, shareBefore := tx.savepoint(), tx.selfServicePeak(b.Zone)
	for i, sound := range tx.placeBooking(b, true) {
		if i >= firstGrown && grows(i) && sound < b.Count {
			return tx.clash(b, i, sound)
		}
	}
	if !tx.putAndMakeWay(b) {
		tx.rollback(start)
		return tx.clash(b, firstGrown, tx.pinnedFits(b, firstGrown))
	}
	if err := tx.protectsBooking(b, start); err != nil {
		return err
	}
	if opts.SelfService {
		if err := tx.checkShare(b.Zone, shareBefore); err != nil {
			return err
		}
	}
	tx.settle()
	return nil
}

func (tx *Tx) revise(b, old *Booking) {
	if b.Updated, b.Revision = tx.now, 1; old != nil {
		b.Updated, b.Revision = after(old.Updated, tx.now), old.Revision+1
	}
}

// after returns now, unless a record's last change is not before that. Copies are told apart by this time alone.
func after(last, now time.Time) time.Time {
	if now.After(last) {
		return now
	}
	return last.Add(time.Millisecond)
}

// mayGrow refuses more room for a flavor that cannot be booked, or a project whose members have not gone.
func (l *Ledger) mayGrow(b *Booking) error {
	if why := l.flavorTrouble(b); why != "" {
		return refusef("flavor", "%s", why)
	}
	for _, m := range l.Overstayers(l.tx.now) {
		if m.Project == b.Project {
			return refusef("", "the project cannot book while server %s, a member of booking %s, stays beyond its end; delete or shelve it", m.Instance, m.Booking)
		}
	}
	return nil
}

// lostByShelving names what a server of the flavor has that is not in a snapshot of its root disk.
func lostByShelving(f Flavor) string {
	switch {
	case f.EphemeralGB > 0:
		return "an ephemeral disk"
	case f.ExtraSpecs["hw:tpm_version"] != "":
		return "a vTPM"
	}
	return ""
}

// putAndMakeWay stores a booking that has been placed. A member cannot move, so a longer stay may run
// into other bookings on its host. Those move instead, and it reports whether all of them could.
func (tx *Tx) putAndMakeWay(b *Booking) bool {
	lacked := map[*host]space{}
	for _, id := range b.hosts() {
		h := tx.host(id)
		lacked[h] = h.bookedLack()
	}
	tx.put(b)
	tx.settleBooked(true)
	for _, id := range b.hosts() {
		h := tx.host(id)
		if !h.bookedLack().Fits(lacked[h]) {
			tx.MoveBookings(id)
		}
		if !h.bookedLack().Fits(lacked[h]) {
			return false
		}
	}
	return true
}

// pinnedFits is how many of an occurrence's pieces fit where they have been placed, with nothing else moved.
func (l *Ledger) pinnedFits(b *Booking, i int) (n int64) {
	for _, s := range l.berths(b, true) {
		n += min(b.Occurrences[i].Pieces[s.host.id], s.fits(b.window(i), s.ceiling))
	}
	return min(n, b.Count-1)
}

func (l *Ledger) clash(b *Booking, i int, fits int64) *Clash {
	o := b.Occurrences[i]
	c := &Clash{Occurrence: i, Start: o.Start, End: o.End, Fits: fits, Failover: l.zone(b.Zone).hasFailover()}
	if next := l.Openings(b, o.End.Sub(o.Start), o.Start.Add(time.Second), 1); len(next) > 0 && l.bookings[b.ID] == nil {
		c.Next = next[0].Start
	}
	rule := l.hostRuleOf(b)
	if hosts := l.zone(b.Zone).ordered(); len(hosts) > 0 && !slices.ContainsFunc(hosts, func(h *host) bool { return rule.objection(h) == objection{} }) {
		c.Cause = "no host of the zone takes the flavor for this project; on one, " + rule.objection(hosts[0]).String()
	}
	return c
}

// cutMembers deals with the members that new terms leave no room for. They have consented to the end
// that the booking had, so an earlier one needs consent again. Of too many, those that joined last go.
func (tx *Tx) cutMembers(b, old *Booking, endServers bool) error {
	if old == nil {
		return nil
	}
	i := old.Next(tx.now)
	staying := slices.DeleteFunc(tx.Members(b.ID), func(m *Member) bool { return m.Occurrence != i || !tx.takesPiece(m) })
	surplus := staying[min(int64(len(staying)), b.Count):]
	affected := surplus
	if len(staying) > 0 && b.Occurrences[i].End.Before(old.Occurrences[i].End) {
		affected = staying
	}
	if len(affected) > 0 && !endServers {
		ids := make([]string, len(affected))
		for j, m := range affected {
			ids[j] = m.Instance
		}
		return refusef("end_servers", "this takes booked time from %s (%s); set it to go ahead, and on_end (%s) is applied to them",
			countOf(len(ids), "running server"), about(ids, "%s"), b.OnEnd)
	}
	for _, m := range surplus {
		tx.editMember(m, func(next *Member) { next.Dismissed = tx.now })
	}
	return nil
}

// CancelBooking ends the occurrence that is running now, and drops those that are to come.
func (tx *Tx) CancelBooking(id string, endServers bool) error {
	old := tx.bookings[id]
	if old == nil || old.Next(tx.now) == len(old.Occurrences) {
		return nil
	}
	b, now := old.Edit(), tx.now.Truncate(time.Second)
	for i := old.Next(tx.now); i < len(b.Occurrences); i++ {
		if o := &b.Occurrences[i]; o.Start.After(tx.now) {
			o.End, o.Pieces = o.Start, nil
		} else {
			o.End = now
		}
	}
	if err := tx.cutMembers(b, old, endServers); err != nil {
		return err
	}
	b.Cancelled, b.Closed = true, len(b.Occurrences)
	tx.revise(b, old)
	tx.giveBackRoom(b)
	tx.put(b)
	tx.settle()
	return nil
}

// Check returns what is wrong with a booking that comes from outside the ledger, as in an import.
func (b *Booking) Check() error {
	size := b.Flavor.Size(false)
	switch n := int64(len(b.Occurrences)); {
	case b.ID == "" || b.Project == "" || b.Zone == "" || b.Flavor.Name == "":
		return errors.New("id, project, zone or flavor is missing")
	case size[MemoryMB] <= 0 || slices.Min(size[:]) < 0 || slices.Max(size[:]) > MaxSize:
		return errors.New("the flavor's size is out of range")
	case n < 1 || n > MostOccurrences:
		return fmt.Errorf("it has no occurrences, or more than %d", MostOccurrences)
	case b.Count < 1 || b.Count > MostBookedServers:
		return fmt.Errorf("count %d is not between 1 and %d", b.Count, MostBookedServers)
	case b.Closed < 0 || b.Closed > len(b.Occurrences):
		return errors.New("closed is not a number of its occurrences")
	case !slices.Contains([]OnEnd{Shelve, Delete, LeaveThem}, b.OnEnd):
		return fmt.Errorf("on_end %.20q is unknown", b.OnEnd)
	case b.TurnoverSeconds < 0 || b.TurnoverSeconds > 7*24*60*60:
		return errors.New("turnover_seconds is out of range")
	}
	for i, o := range b.Occurrences {
		if o.Start.Year() < 1970 || o.End.Year() > 9999 || o.End.Before(o.Start) || i > 0 && o.Start.Unix() < b.Occurrences[i-1].End.Unix() {
			return fmt.Errorf("the times of occurrence %d are out of order", i+1)
		}
		var pieces int64
		for host, n := range o.Pieces {
			if pieces += n; strings.TrimSpace(host) == "" || n < 1 || n > MostBookedServers {
				return fmt.Errorf("occurrence %d has a piece without a host, or with a count that is out of range", i+1)
			}
		}
		if i >= b.Closed && pieces < b.Count {
			return fmt.Errorf("occurrence %d has fewer pieces than the count", i+1)
		}
	}
	return nil
}
