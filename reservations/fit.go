package reservations

import (
	"cmp"
	"maps"
	"slices"
)

// fit compares a pool's slots with the proper cut of what it has left, in one resource.
type fit struct {
	// want sums the proper cut, and kept the slots that can be booted into.
	want, kept int64
	// missing has the pieces of the cut that no slot holds whole, largest first.
	missing []pieces
	// largest is the largest piece that one slot can take.
	largest int64
	// gathered is the most loose room on one host, from which a missing piece is nearest.
	gathered int64
	// shares has the slots that can be booted into, in host order.
	shares []share
	// stranded has the slots on hosts that are down or disabled, and foreign those
	// on hosts that the pool can no longer use.
	stranded, foreign []*host
}

// share is one slot's part in the proper cut.
type share struct {
	host *host
	kept int64
	// sound is how much of kept has all its classes and may stay where it is.
	sound int64
	// assigned sums the pieces of the cut that lie here; smallest is the least of them.
	assigned, smallest int64
}

// loose is room that the pool keeps only until it can have a missing piece for it.
func (s *share) loose() int64 { return s.kept - s.assigned }

func (f *fit) deficit() int64 { return total(f.missing) }
func (f *fit) short() int64   { return max(f.want-f.kept, 0) }

func (f *fit) share(h *host) *share {
	if i, found := slices.BinarySearchFunc(f.shares, h, func(s share, h *host) int { return compareHosts(s.host, h) }); found {
		return &f.shares[i]
	}
	return nil
}

// bootsAsMuchAs reports whether the pool can boot all that it could before.
func (f *fit) bootsAsMuchAs(before *fit) bool {
	return f.short() <= before.short() && f.deficit() <= before.deficit() && f.largest >= min(before.largest, f.want)
}

// noWorseThan also asks that the pool is no further from its next piece.
func (f *fit) noWorseThan(before *fit) bool {
	return f.bootsAsMuchAs(before) && f.progress(before) >= 0
}

// betterThan reports a strict gain. Slots move for no less, or they could move back and forth for ever.
func (f *fit) betterThan(before *fit) bool { return f.progress(before) > 0 && f.noWorseThan(before) }

func (f *fit) progress(before *fit) int {
	return cmp.Or(cmp.Compare(before.deficit(), f.deficit()), cmp.Compare(f.gathered, before.gathered))
}

// nextGathering is the size that the loose room on one host has to reach to be a gain, or zero.
func (f *fit) nextGathering(steps ladder) int64 {
	if len(f.missing) == 0 || len(steps) == 0 {
		return 0
	}
	size := (f.gathered/steps[0].size + 1) * steps[0].size
	if size >= f.missing[0].size || size > f.deficit()-f.short() {
		return 0
	}
	return size
}

// cutLadder returns the sizes that a pool's slots are cut into.
func (l *Ledger) cutLadder(key PoolKey, r Resource) ladder {
	g := l.groups[key.Group]
	if g == nil {
		return nil
	}
	return l.zone(key.Zone).ladder(g, r)
}

// expireFits forgets every fit after a change to hosts or flavors.
func (l *Ledger) expireFits() {
	if !l.reviewAll {
		return
	}
	l.reviewAll = false
	for _, p := range l.pools {
		if p.fits = nil; p.planned() {
			l.toReview[p] = struct{}{}
		}
	}
}

func (l *Ledger) fits(p *pool) *[2]fit {
	l.expireFits()
	if p.fits == nil {
		hosts := slices.SortedFunc(maps.Keys(p.slots), compareHosts)
		p.fits = &[2]fit{l.measure(p, RAM, hosts), l.measure(p, Cores, hosts)}
	}
	return p.fits
}

func (l *Ledger) fit(p *pool, r Resource) *fit { return &l.fits(p)[r] }

// whole reports whether the pool has its proper cut.
func (l *Ledger) whole(p *pool) bool {
	fits := l.fits(p)
	return len(fits[RAM].missing)+len(fits[Cores].missing) == 0
}

func (l *Ledger) measure(p *pool, r Resource, hosts []*host) (f fit) {
	g, steps := l.groups[p.key.Group], l.cutLadder(p.key, r)
	cut := steps.cut(p.unused()[r])
	if g == nil && p.unused()[r] > 0 {
		cut = []pieces{{p.unused()[r], 1}}
	}
	f.want = total(cut)

	for _, h := range hosts {
		slot := p.slots[h]
		switch {
		case slot.Kept[r] == 0:
		case !l.suits(p, h):
			f.foreign = append(f.foreign, h)
		case !h.usable:
			f.stranded = append(f.stranded, h)
		default:
			size := slot.Size
			size[MemoryMB] = nominalRAM(size[MemoryMB])
			s := share{host: h, kept: slot.Kept[r], sound: min(slot.Kept[r], h.worth(g, r, size))}
			f.kept += s.kept
			if own := steps.cut(min(s.sound, h.ladder(g, r).top())); len(own) > 0 {
				f.largest = max(f.largest, own[0].size)
			}
			if !h.takesSlots() {
				s.sound = 0
			}
			f.shares = append(f.shares, s)
		}
	}
	for _, want := range cut {
		if want.count -= f.assign(g, r, want); want.count > 0 {
			f.missing = append(f.missing, want)
		}
	}
	for _, s := range f.shares {
		if len(f.missing) > 0 {
			f.gathered = max(f.gathered, s.sound-s.assigned)
		}
	}
	return f
}

// assign lays pieces into the slots and returns how many found room. Where there
// is a choice it spreads them, and takes the tightest slot among equals.
func (f *fit) assign(g *Group, r Resource, want pieces) (placed int64) {
	var holders []*share
	var room int64
	for i := range f.shares {
		if s := &f.shares[i]; s.sound-s.assigned >= want.size && s.host.ladder(g, r).top() >= want.size {
			holders = append(holders, s)
			room += (s.sound - s.assigned) / want.size
		}
	}
	if room > want.count {
		slices.SortStableFunc(holders, func(a, b *share) int { return cmp.Compare(a.sound-a.assigned, b.sound-b.assigned) })
	}
	for len(holders) > 0 && placed < want.count {
		each := max((want.count-placed)/int64(len(holders)), 1)
		holders = slices.DeleteFunc(holders, func(s *share) bool {
			if n := min(each, want.count-placed, (s.sound-s.assigned)/want.size); n > 0 {
				s.assigned, s.smallest, placed = s.assigned+n*want.size, want.size, placed+n
			}
			return s.sound-s.assigned < want.size
		})
	}
	return placed
}

// review brings the sets of needy and untidy pools up to date.
func (l *Ledger) review() {
	l.expireFits()
	for p := range l.toReview {
		delete(l.needy, p)
		delete(l.untidy, p)
		if !p.planned() {
			continue
		}
		if !l.whole(p) {
			l.needy[p] = struct{}{}
		}
		if l.hasSurplus(p) || l.booksLag(p) {
			l.untidy[p] = struct{}{}
		}
	}
	clear(l.toReview)
}

func (l *Ledger) hasSurplus(p *pool) bool {
	for _, r := range allResources {
		f := l.fit(p, r)
		kept := f.kept
		for _, h := range f.stranded {
			kept += p.slots[h].Kept[r]
		}
		if kept > f.want || len(f.foreign) > 0 {
			return true
		}
	}
	return false
}
