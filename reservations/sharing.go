package reservations

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Sharer is what Keystone says about a project that may draw on another's commitment. A scheduling
// call names only the project, so this is how the ledger knows its domain.
type Sharer struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Domain     string `json:"domain"`
	DomainName string `json:"domain_name"`
}

// Key implements Record.
func (s *Sharer) Key() string { return key("sharer", s.ID) }

// SharedUse says that a server has entered another project's pool. Its allocation says so too, but
// allocations are read anew if the store is lost, and OpenStack does not know who came first.
type SharedUse struct {
	Instance string    `json:"instance"`
	Pool     PoolKey   `json:"pool"`
	Updated  time.Time `json:"updated"`
}

// Key implements Record.
func (u *SharedUse) Key() string { return key("shared-use", u.Instance) }

// sharing is the ledger's index of shared pools.
type sharing struct {
	sharers    map[string]*Sharer
	sharedUses map[string]*SharedUse // By instance.
	// withProject and withDomain have the pools whose terms name each.
	withProject, withDomain map[string][]*pool
}

func newSharing() sharing {
	return sharing{map[string]*Sharer{}, map[string]*SharedUse{}, map[string][]*pool{}, map[string][]*pool{}}
}

func (s *sharing) indexShared(p *pool, present bool) {
	update := func(index map[string][]*pool, ids IDs) {
		for _, id := range ids.List() {
			if index[id] = without(index[id], p); present {
				index[id] = append(index[id], p)
			} else if len(index[id]) == 0 {
				delete(index, id)
			}
		}
	}
	update(s.withProject, p.key.Terms.Projects)
	update(s.withDomain, p.key.Terms.Domains)
}

// sharedWith returns the other projects' pools that a project may draw on, in no particular order.
func (s *sharing) sharedWith(project string) []*pool {
	pools := slices.Clone(s.withProject[project])
	if sharer := s.sharers[project]; sharer != nil {
		for _, p := range s.withDomain[sharer.Domain] {
			if !slices.Contains(pools, p) {
				pools = append(pools, p)
			}
		}
	}
	return slices.DeleteFunc(pools, func(p *pool) bool { return p.key.Project == project })
}

func (s *sharing) shares(project string, p *pool) bool {
	return p.key.Terms.Shared() && slices.Contains(s.sharedWith(project), p)
}

// CommitmentsSharedWith returns the other projects' commitments that a project may draw on, ordered by pool and ID.
func (l *Ledger) CommitmentsSharedWith(project string) (list []*Commitment) {
	for _, p := range slices.SortedFunc(slices.Values(l.sharedWith(project)), comparePools) {
		list = append(list, p.orderedCommitments()...)
	}
	return list
}

// SharedWith returns, in order, the projects and the domains that the terms of live commitments name.
func (l *Ledger) SharedWith() (projects, domains []string) {
	named := func(index map[string][]*pool) (ids []string) {
		for _, id := range slices.Sorted(maps.Keys(index)) {
			if slices.ContainsFunc(index[id], (*pool).live) {
				ids = append(ids, id)
			}
		}
		return ids
	}
	return named(l.withProject), named(l.withDomain)
}

func (p *pool) live() bool {
	for _, c := range p.commitments {
		if c.Status.Live() {
			return true
		}
	}
	return false
}

// Sharer returns what is known about a project that may draw on another's commitment, or nil.
func (l *Ledger) Sharer(id string) *Sharer { return l.sharers[id] }

// ObserveSharers records projects that may draw on others' commitments, and forgets those that no terms
// cover any more. A list that lacks a project takes nothing from it: Keystone never moves one to another domain.
func (tx *Tx) ObserveSharers(sharers []Sharer) {
	tx.begin(StepObserve)
	covered := func(s *Sharer) bool {
		return slices.ContainsFunc(tx.withProject[s.ID], (*pool).live) || slices.ContainsFunc(tx.withDomain[s.Domain], (*pool).live)
	}
	for _, s := range sharers {
		if old := tx.sharers[s.ID]; (old == nil || *old != s) && covered(&s) {
			tx.put(&s)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(tx.sharers)) {
		if !covered(tx.sharers[id]) {
			tx.remove(tx.sharers[id])
		}
	}
}

func (l *Ledger) tenantOfSharer(project string) tenant {
	s := cmp.Or(l.sharers[project], &Sharer{})
	return l.policy.tenant(&Commitment{PoolKey: PoolKey{Project: project}, ProjectName: s.Name, Domain: s.Domain, DomainName: s.DomainName})
}

// sharingCaveats says where the slots, which are sized and placed for the owner, do not serve some who share them.
func (l *Ledger) sharingCaveats(p *pool) (caveats []string) {
	if !p.key.Terms.Shared() {
		return nil
	}
	projects, domains := p.key.Terms.Projects.List(), p.key.Terms.Domains.List()
	for _, s := range l.sharers {
		if slices.Contains(domains, s.Domain) {
			projects = append(projects, s.ID)
		}
	}
	lacksAHost := func(project string) bool {
		t := l.tenantOfSharer(project)
		for h := range p.slots {
			if h.facts != nil && project != p.key.Project && !t.mayUse(h) {
				return true
			}
		}
		return false
	}
	if slices.ContainsFunc(projects, lacksAHost) {
		caveats = append(caveats, "Some slots lie on hosts that not all the projects which share it may use.")
	}
	onlyForOthers := func(f Flavor) bool {
		return l.flavorFacts.denies(p.key.Project, f) && slices.ContainsFunc(projects, func(id string) bool { return !l.flavorFacts.denies(id, f) })
	}
	if g := l.groups[p.key.Group]; g != nil && p.key.Terms.Exact == "" && l.flavorFacts != nil && slices.ContainsFunc(g.Flavors, onlyForOthers) {
		caveats = append(caveats, "Private flavors that its owner may not use can draw on it, but its room is not sized or placed for them.")
	}
	return caveats
}

func (l *Ledger) swapSharedUse(use *SharedUse, remove bool) *SharedUse {
	old := swapEntry(l.sharedUses, use.Instance, use, remove)
	if old != nil {
		p := l.pool(old.Pool)
		l.touchPool(p)
		l.maybeEmpty = append(l.maybeEmpty, p)
		delete(p.guests, old.Instance)
	}
	if !remove {
		p := l.pool(use.Pool)
		if l.touchPool(p); p.guests == nil {
			p.guests = map[string]*SharedUse{}
		}
		p.guests[use.Instance] = use
	}
	return old
}

// noteSharedUse records that a hold draws on a pool, if that is another project's.
func (tx *Tx) noteSharedUse(p *pool, hold *Hold) {
	if p.key.Project != hold.Project && p.guests[hold.Instance] == nil {
		tx.put(&SharedUse{Instance: hold.Instance, Pool: p.key, Updated: tx.now})
	}
}

// forgetSharedUses drops the records of the servers that a decision has left without room.
func (tx *Tx) forgetSharedUses() {
	if len(tx.sharedUses) == 0 {
		return
	}
	var ended []string
	for in := range tx.touched.instances {
		if tx.sharedUses[in.id] != nil && !tx.hasRoom(in.id) {
			ended = append(ended, in.id)
		}
	}
	for _, id := range slices.Sorted(slices.Values(ended)) {
		tx.remove(tx.sharedUses[id])
	}
}

// hasRoom reports whether Nova, Placement or a hold has a server on some host.
func (l *Ledger) hasRoom(id string) bool {
	in := l.instances[id]
	return in != nil && (len(in.allocations)+len(in.holds) > 0 || in.server != nil && !in.server.gone())
}

// Ended reports whether the server has left the pool for good, as far as a ledger can tell.
func (u *SharedUse) Ended(l *Ledger) bool { return l.Stage() >= Planning && !l.hasRoom(u.Instance) }

func (l *Ledger) isNewSharedUse(use *SharedUse) bool {
	old := l.sharedUses[use.Instance]
	return (old == nil || use.Updated.After(old.Updated)) && !use.Ended(l)
}
