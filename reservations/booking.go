package reservations

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// OnEnd is what happens to a booking's members at the end of an occurrence.
type OnEnd string

// What can happen to members.
const (
	Shelve    OnEnd = "shelve" // They are shelved and offloaded.
	Delete    OnEnd = "delete" // They are deleted by force, since a soft delete keeps the room.
	LeaveThem OnEnd = "none"   // Something else ends them.
)

// The bounds of one booking, which keep its record small.
const (
	MostOccurrences   = 104
	MostBookedServers = 10_000 // In all occurrences together.
)

// Booking is a number of servers of one flavor for some windows of time. One that has
// ended stays on record, so that an older copy cannot bring it back.
type Booking struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Project     string `json:"project"`
	ProjectName string `json:"project_name,omitempty"`
	Domain      string `json:"domain,omitempty"`
	DomainName  string `json:"domain_name,omitempty"`
	Zone        string `json:"zone"`
	// Flavor is as it was when the booking was made.
	Flavor Flavor `json:"flavor"`
	Count  int64  `json:"count"`

	// Occurrences are in order, and at least the turnover apart.
	Occurrences []Occurrence `json:"occurrences"`
	// EveryDays and TimeZone say how the occurrences were worked out.
	EveryDays int    `json:"every_days,omitempty"`
	TimeZone  string `json:"time_zone,omitempty"`
	// Closed counts the occurrences whose end the store has recorded. Nobody can extend or join those,
	// whatever a replica's clock says, and only their members are ended.
	Closed int `json:"closed,omitempty"`

	OnEnd OnEnd `json:"on_end"`
	// TurnoverSeconds is how long the room is kept after each end, for the members to go.
	TurnoverSeconds int64 `json:"turnover_seconds"`
	SelfService     bool  `json:"self_service,omitempty"`
	Cancelled       bool  `json:"cancelled,omitempty"`

	Created time.Time `json:"created"`
	// Updated and Revision change with the terms, and Version with every write.
	Updated  time.Time `json:"updated"`
	Revision int64     `json:"revision"`
	Version  int64     `json:"version"`
}

// Occurrence is one window of a booking. Its times are whole seconds.
type Occurrence struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Pieces says how many of the servers each host keeps room for. It is empty once the room has been given back.
	Pieces map[string]int64 `json:"pieces,omitempty"`
}

// Key implements Record.
func (b *Booking) Key() string { return key("booking", b.ID) }

// Live reports whether an occurrence is running or still to come.
func (b *Booking) Live() bool { return b.Closed < len(b.Occurrences) }

// Turnover is how long the room is kept after each end.
func (b *Booking) Turnover() time.Duration { return time.Duration(b.TurnoverSeconds) * time.Second }

// Next returns the occurrence that is running or comes next, or the number of occurrences if all are over.
func (b *Booking) Next(now time.Time) int {
	i := b.Closed
	for i < len(b.Occurrences) && !now.Before(b.Occurrences[i].End) {
		i++
	}
	return i
}

// Running returns the occurrence that servers can join now, if there is one.
func (b *Booking) Running(now time.Time) (int, bool) {
	i := b.Next(now)
	return i, i < len(b.Occurrences) && !now.Before(b.Occurrences[i].Start)
}

// Forgotten reports whether the booking ended so long ago that its record is dropped.
func (b *Booking) Forgotten(now time.Time) bool {
	return !b.Live() && now.Sub(b.Updated) > KeepEndedLocal && now.Sub(b.Occurrences[len(b.Occurrences)-1].End) > KeepEndedLocal
}

// window is the time for which an occurrence keeps its room.
func (b *Booking) window(i int) window {
	return window{b.Occurrences[i].Start.Unix(), b.Occurrences[i].End.Unix() + b.TurnoverSeconds}
}

// supersedes puts a change of terms above any number of the planner's writes, which a
// Redis that has lost that change may have had since.
func (b *Booking) supersedes(old *Booking) bool {
	return old == nil || cmp.Or(b.Updated.Compare(old.Updated), cmp.Compare(b.Version, old.Version)) > 0
}

// Edit returns a copy that may be changed. It shares the maps of pieces, which are only ever replaced.
func (b *Booking) Edit() *Booking {
	next := *b
	next.Occurrences = slices.Clone(b.Occurrences)
	next.Version++
	return &next
}

// BookingPolicy is the operator's part of every decision about bookings.
type BookingPolicy struct {
	// OnEnd is given to each new booking. While it is empty, none can be made.
	OnEnd    OnEnd
	Turnover time.Duration

	// SelfService lets a project's users book for themselves, within the limits below.
	SelfService                    bool
	MinLength, MaxLength, MaxAhead time.Duration
	// Flavors are name patterns, as in path.Match. None stands for all.
	Flavors []string
	// MaxPeakMB and MaxGiBHours bound what one project has booked and not yet had.
	MaxPeakMB, MaxGiBHours int64
	// MaxShare is the part of a zone, in each class, that all self-service bookings together may keep.
	MaxShare float64
}

func defaultBookingPolicy() BookingPolicy {
	const day = 24 * time.Hour
	return BookingPolicy{
		Turnover: 30 * time.Minute, MinLength: 30 * time.Minute, MaxLength: 7 * day, MaxAhead: 120 * day,
		MaxPeakMB: 256 * 1024, MaxGiBHours: 20_000, MaxShare: 0.1,
	}
}

// bookingIndex is the ledger's part for bookings.
type bookingIndex struct {
	bookings   map[string]*Booking
	bookingsOf map[string]map[string]*Booking // By project and ID.
	// calendars has the hosts that have pieces of bookings, or still keep room for some.
	calendars map[*host]struct{}
	// members has the present ones by instance, and membersOf the same by booking. formerMembers have left.
	members, formerMembers map[string]*Member
	membersOf              map[string]map[string]*Member
	pause                  *EndingPause
	// bookingsChanged is the clock at the last write to a booking.
	bookingsChanged uint64
	// bookedFlavors is the catalog by name, as of a flavorVersion.
	bookedFlavors        map[string]Flavor
	bookedFlavorsVersion uint64
}

func newBookingIndex() bookingIndex {
	return bookingIndex{
		bookings: map[string]*Booking{}, bookingsOf: map[string]map[string]*Booking{}, calendars: map[*host]struct{}{},
		members: map[string]*Member{}, formerMembers: map[string]*Member{}, membersOf: map[string]map[string]*Member{},
	}
}

func swapNested[T any](m map[string]map[string]*T, outer, inner string, record *T, remove bool) {
	if m[outer] == nil {
		m[outer] = map[string]*T{}
	}
	if swapEntry(m[outer], inner, record, remove); len(m[outer]) == 0 {
		delete(m, outer)
	}
}

func (l *Ledger) swapBooking(b *Booking, remove bool) *Booking {
	old := swapEntry(l.bookings, b.ID, b, remove)
	if old != nil {
		swapNested(l.bookingsOf, old.Project, old.ID, old, true)
		l.enterInCalendars(old, true)
	}
	if !remove {
		swapNested(l.bookingsOf, b.Project, b.ID, b, false)
		l.enterInCalendars(b, false)
	}
	return old
}

func (l *Ledger) enterInCalendars(b *Booking, remove bool) {
	for _, id := range b.hosts() {
		l.editCalendar(id, func(c *calendar) {
			swapEntry(c.bookings, b.ID, b, remove)
			c.version = 0
		})
	}
}

// hosts returns the IDs of the hosts that have a piece, in order.
func (b *Booking) hosts() (ids []string) {
	for _, o := range b.Occurrences {
		ids = slices.AppendSeq(ids, maps.Keys(o.Pieces))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// bookingRecords appends the records of bookings, which belong to neither a host nor an instance.
func (l *Ledger) bookingRecords(list []Record) []Record {
	for h := range l.calendars {
		list = appendPresent(list, h.calendar.kept)
	}
	return l.lastingBookingRecords(list)
}

// lastingBookingRecords appends those that cannot be worked out again.
func (l *Ledger) lastingBookingRecords(list []Record) []Record {
	list = appendAll(appendPresent(list, l.pause), maps.Values(l.bookings))
	return appendAll(appendAll(list, maps.Values(l.members)), maps.Values(l.formerMembers))
}

// Booking returns a booking, or nil.
func (l *Ledger) Booking(id string) *Booking { return l.bookings[id] }

// Bookings returns a project's bookings or, for "", everyone's, ended ones too and in no particular order.
func (l *Ledger) Bookings(project string) []*Booking {
	if project == "" {
		return slices.Collect(maps.Values(l.bookings))
	}
	return slices.Collect(maps.Values(l.bookingsOf[project]))
}

// HasBookings reports whether any booking keeps room or has members.
func (l *Ledger) HasBookings() bool { return len(l.calendars)+len(l.members) > 0 }

// catalogFlavor returns today's flavor of a name, with its extra specs as Nova's filters read them.
func (l *Ledger) catalogFlavor(name string) (Flavor, bool) {
	if l.bookedFlavorsVersion != l.flavorVersion {
		l.bookedFlavors, l.bookedFlavorsVersion = map[string]Flavor{}, l.flavorVersion
		if l.catalog != nil {
			for _, f := range l.scopeSpecs(l.catalog.Flavors) {
				l.bookedFlavors[f.Name] = f
			}
		}
	}
	f, found := l.bookedFlavors[name]
	return f, found
}

// sameSize tells a flavor from one that was made anew under its name.
func sameSize(a, b Flavor) bool { return a.Name == b.Name && a.Size(false) == b.Size(false) }

// bookedNeed is what one server of a booking asks of any host.
func (l *Ledger) bookedNeed(b *Booking) space { return l.need(b.Flavor, b.Flavor.Size(false)) }

// pieceOf is the room that a host keeps for one server of a booking.
func (h *host) pieceOf(b *Booking, need space) space { return h.withAnyCard(b.Flavor, need) }

// hostRule says which hosts can keep a booking's room.
type hostRule struct {
	zone   string
	flavor Flavor
	tenant tenant
}

func (l *Ledger) hostRuleOf(b *Booking) *hostRule {
	f, found := l.catalogFlavor(b.Flavor.Name)
	if !found || !sameSize(f, b.Flavor) {
		f = b.Flavor
	}
	owner := Commitment{PoolKey: PoolKey{Project: b.Project}, ProjectName: b.ProjectName, Domain: b.Domain, DomainName: b.DomainName}
	return &hostRule{b.Zone, f, l.policy.tenant(&owner)}
}

// unsuited says why Nova would not put the booking's servers on a host, even if that were in service.
func (r *hostRule) unsuited(h *host) objection {
	switch {
	case h.facts == nil:
		return objection{format: "it is gone"}
	case h.zone.name != r.zone:
		return objection{format: "it is in another zone"}
	}
	return cmp.Or(r.tenant.objection(h), h.objection(r.flavor))
}

func (r *hostRule) objection(h *host) objection { return cmp.Or(outOfService(h), r.unsuited(h)) }

func outOfService(h *host) objection {
	switch {
	case h.facts == nil:
		return objection{format: "it is gone"}
	case !h.usable:
		return objection{format: "it is down or disabled"}
	case h.facts.Cordon != "":
		return objection{format: "it is cordoned"}
	}
	return objection{}
}
