package reservations

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// We choose the host, and Nova chooses the card. So like cards of a host are counted together, as one kind,
// and a request that several kinds could serve takes its devices from each of them: whichever card Nova
// picks, it is nobody else's. Once Placement shows the allocation, only the real card stays taken.

// Card is what one provider in a host's tree has of one class of devices.
type Card struct {
	Provider string `json:"provider"`
	Class    string `json:"class"`
	Capacity int64  `json:"capacity"`
	MaxUnit  int64  `json:"max_unit"`
	// Traits are sorted. They are left out where the provider is the host itself.
	Traits []string `json:"traits,omitempty"`
}

// onRoot marks the kind that is on a host's own provider. No trait is in lower case.
const onRoot = "root"

// kindOf returns the name under which a card of the host is counted in an Extra.
func (h *Host) kindOf(c Card) string {
	if c.Provider == h.ID {
		return c.Class + ":" + onRoot
	}
	return strings.Join(slices.Concat([]string{c.Class}, besideTerms(h.classesBeside(c)), c.Traits), ":")
}

// classesBeside returns the other classes of devices that a card's provider has, sorted.
func (h *Host) classesBeside(c Card) (classes []string) {
	for _, other := range h.Inventory.Cards {
		if other.Provider == c.Provider && other.Class != c.Class && other.Capacity > 0 {
			classes = append(classes, other.Class)
		}
	}
	slices.Sort(classes)
	return classes
}

// kind is the cards of a host that have one class, and whose providers have the same traits and other classes.
type kind struct {
	name, class    string
	traits, beside []string
	cards          []Card
	onRoot         bool
	// mostPerGroup is the most that one request group can have, and largest the capacity of the largest card.
	mostPerGroup, largest int64
	// step divides the capacity of every card.
	step int64
}

// providers is equal for kinds that lie on the same providers.
func (k *kind) providers() string {
	return slices.MinFunc(k.cards, func(a, b Card) int { return strings.Compare(a.Provider, b.Provider) }).Provider
}

func (h *Host) kinds() (kinds []kind) {
	for _, c := range h.Inventory.Cards {
		if c.Capacity == 0 {
			continue
		}
		name := h.kindOf(c)
		i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == name })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, kind{name: name, class: c.Class, traits: c.Traits, beside: h.classesBeside(c)})
		}
		k := &kinds[i]
		if c.Provider == h.ID {
			k.traits, k.onRoot = h.Inventory.Traits, true
		}
		k.cards, k.largest, k.step = append(k.cards, c), max(k.largest, c.Capacity), gcd(k.step, c.Capacity)
		k.mostPerGroup = max(k.mostPerGroup, min(c.Capacity, c.MaxUnit))
	}
	return kinds
}

// setCards follows a change to a host's facts.
func (l *Ledger) setCards(h *host) {
	l.hostsWithDevices -= min(len(h.kinds), 1)
	h.kinds, h.hasExtra, h.placeLimit = nil, false, 0
	if h.facts != nil {
		h.kinds, h.placeLimit = h.facts.kinds(), h.facts.Inventory.Extra.places
		h.hasExtra = len(h.kinds) > 0 || h.placeLimit > 0
	}
	l.hostsWithDevices += min(len(h.kinds), 1)
}

// serves reports whether Nova could take a kind's cards for a selector.
func (h *host) serves(k *kind, selector string) bool {
	class, terms, _ := strings.Cut(selector, ":")
	for class == k.class && terms != "" {
		var term string
		term, terms, _ = strings.Cut(terms, ":")
		met := true
		switch rest := term[1:]; {
		case term == onRoot:
		case term[0] == '#':
			each, _ := strconv.ParseInt(rest, 10, 64)
			met = each <= k.mostPerGroup
		case term[0] == '+':
			_, inResources := ParseClass(rest)
			met = slices.Contains(k.beside, rest) || inResources && k.onRoot
		case term[0] == '!':
			met = !slices.Contains(k.traits, rest)
		case term[0] == '~': // If no card of this class has it, it is the business of the host or of another class.
			met = slices.Contains(k.traits, rest) || h.facts.hasTrait(rest) || !h.hasCardWith(class, rest)
		default:
			met = slices.Contains(k.traits, term)
		}
		if !met {
			return false
		}
	}
	return class == k.class
}

func (h *host) hasCardWith(class, trait string) bool {
	return slices.ContainsFunc(h.kinds, func(k kind) bool { return k.class == class && slices.Contains(k.traits, trait) })
}

// kindsFor appends the kinds that serve a selector to a list.
func (h *host) kindsFor(list []*kind, selector string) []*kind {
	for i := range h.kinds {
		if h.serves(&h.kinds[i], selector) {
			list = append(list, &h.kinds[i])
		}
	}
	return list
}

// hasDevicesFor reports whether the host has some kind for each device of a need, free or not.
func (h *host) hasDevicesFor(need space) bool {
	for selector := range need.extra.All() {
		if selector != Places && len(h.kindsFor(nil, selector)) == 0 {
			return false
		}
	}
	return true
}

// ownExtra is the part of own that is about the further classes. Devices that the host
// lacks are left out: if Nova offers it all the same, they are not in Placement there.
func (h *host) ownExtra(need Extra) (taken Extra) {
	if h.placeLimit > 0 {
		taken.places = max(need.places, 1)
	}
	var buffer [4]*kind
	for list := need.devices; list != ""; {
		selector, n, rest := firstDevice(list)
		if kinds := h.kindsFor(buffer[:0], selector); len(kinds) == 1 {
			taken = taken.Add(oneKind(kinds[0].name, n))
		} else {
			taken = taken.Add(h.fromAnyOf(kinds, n))
		}
		list = rest
	}
	return taken
}

// fromAnyOf returns the most that Nova could take of each kind for n devices. That is
// no more than Placement has left, which knows nothing of our holds.
func (h *host) fromAnyOf(kinds []*kind, n int64) Extra {
	unallocated := h.open.extra
	for _, hold := range h.unclaimed {
		unallocated = unallocated.Add(hold.Extra)
	}
	var could, all Extra
	var sum int64
	for _, k := range kinds {
		left := min(max(unallocated.Of(k.name), 0), n)
		could, all, sum = could.Add(oneKind(k.name, left)), all.Add(oneKind(k.name, n)), sum+left
	}
	if sum < n {
		return all // Which does not fit.
	}
	return could
}

// deviceObjection says why even the empty host cannot give a flavor its devices.
func (h *host) deviceObjection(f Flavor) objection {
	requests := h.rules.deviceRequests(f)
	isolated := map[string]int64{}
	for _, r := range requests {
		var cards int64
		for _, k := range h.kindsFor(nil, r.selector()) {
			cards += int64(len(k.cards))
		}
		if r.isolated {
			isolated[r.selector()] += r.count
		}
		switch hasClass := len(h.kindsFor(nil, r.class)) > 0; {
		case !hasClass && f.ExtraSpecs[aliasSpec] != "":
			return objection{"Placement has no inventory of %s, which it gets for PCI devices from [pci] report_in_placement in nova.conf", r.class}
		case !hasClass:
			return objection{"Placement has no inventory of %s", r.class}
		case cards == 0 && len(h.kindsFor(nil, deviceRequest{class: r.class, traits: r.traits}.selector())) == 0:
			return objection{"no card with %s", r.class + " has the traits " + strings.ReplaceAll(strings.Join(r.traits, ", "), "~", "")}
		case cards == 0 && len(h.kindsFor(nil, deviceRequest{class: r.class, traits: r.traits, beside: r.beside}.selector())) == 0:
			return objection{"no single provider has %s, as one request group needs", strings.Join(slices.Sorted(slices.Values(append(r.beside, r.class))), " and ")}
		case cards == 0:
			return objection{"no single card can give %s", fmt.Sprint(r.each, " ", r.class)}
		case cards < isolated[r.selector()]:
			return objection{"there are too few cards with %s for request groups that are isolated", r.class}
		}
	}
	need, _ := h.mostTaken(f)
	for name, n := range need.All() {
		if n > h.facts.Inventory.Extra.Of(name) {
			return objection{"the capacity of %s", fmt.Sprintf("%s is below the %d needed", classOf(name), n)}
		}
	}
	return objection{}
}

// isForCards reports whether a flavor's rule about a trait is one that the host's own provider need not meet.
func (h *host) isForCards(f Flavor, rule traitRule) bool {
	onlyInNumberedGroups := f.ExtraSpecs["trait:"+rule.trait] == ""
	return slices.ContainsFunc(h.rules.deviceRequests(f), func(r deviceRequest) bool {
		if rule.forbidden {
			return onlyInNumberedGroups && slices.Contains(r.traits, "!"+rule.trait)
		}
		return onlyInNumberedGroups && slices.Contains(r.traits, rule.trait) ||
			slices.Contains(r.traits, "~"+rule.trait) && h.hasCardWith(r.class, rule.trait)
	})
}

// mostTaken returns the most of each kind that a server of the flavor could take, and the slack: what
// must be free beyond that, however others have spread over the cards. For a group of 2 on three cards
// of 4 it is 2, since 3 free devices may be one on each card. It is zero for a group of one device.
func (h *host) mostTaken(f Flavor) (taken, slack Extra) {
	requests := h.rules.deviceRequests(f)
	isolatedGroups, isolatedDevices := map[string]int64{}, map[*kind]int64{}
	for _, r := range requests {
		for _, k := range h.kindsFor(nil, r.selector()) {
			if taken = taken.Add(oneKind(k.name, r.each*r.count)); !r.isolated {
				continue
			}
			if isolatedDevices[k] += r.each * r.count; r.leadsItsGroup() {
				isolatedGroups[k.providers()] += r.count
			}
		}
	}
	for _, r := range requests {
		for _, k := range h.kindsFor(nil, r.selector()) {
			providers, takenAnyway := int64(1), r.each
			if r.isolated { // Each group must have a choice of as many providers as there are groups.
				providers, takenAnyway = max(isolatedGroups[k.providers()], 1), isolatedDevices[k]
			}
			enough := k.enoughFor(r, providers, gcd(gcd(k.step, r.each), h.rules.deviceSteps[r.class]))
			slack = slack.max(oneKind(k.name, max(enough-takenAnyway, 0)))
		}
	}
	return taken, slack
}

// withAnyCard is the room to keep for one server of a flavor. As in a slot, that is
// enough whichever card Nova takes, and however other servers have spread over the cards.
func (h *host) withAnyCard(f Flavor, need space) space {
	size := h.own(need)
	if len(h.kinds) > 0 && need.extra.devices != "" {
		taken, slack := h.mostTaken(f)
		size.extra.devices = taken.Add(slack).devices
	}
	return size
}

// mostServedBy is the amount that some devices allow at best, which is with the group's flavor that needs fewest.
func (h *host) mostServedBy(g *Group, room Extra) (most Amount) {
	var devices int64
	for _, n := range room.withoutPlaces().All() {
		devices += n
	}
	for _, f := range g.Flavors {
		var needs int64
		for _, r := range h.rules.deviceRequests(f) {
			needs += r.each * r.count
		}
		if needs == 0 {
			return Amount{MaxAmount, MaxAmount}
		}
		for r, size := range f.Size(false).Charge() {
			most[r] = max(most[r], devices/needs*size)
		}
	}
	return most
}

// leadsItsGroup is true for one of the requests of each group.
func (r deviceRequest) leadsItsGroup() bool {
	return !slices.ContainsFunc(r.beside, func(class string) bool { return class < r.class && IsDeviceClass(class) })
}

// enoughFor returns how many devices must be free for so many providers to have all that a request's group asks
// for, where devices are taken in steps. The other providers may run short. In a group of several classes each
// class may leave only its share of them short, since a provider that lacks any one is of no use to the group.
func (k *kind) enoughFor(r deviceRequest, providers, step int64) int64 {
	var usable, unusable int64
	for _, c := range k.cards {
		if min(c.Capacity, c.MaxUnit) >= r.each {
			usable++
		} else {
			unusable += c.Capacity
		}
	}
	cards, classes := int64(len(k.cards)), int64(1+len(r.beside))
	mayRunShort := (cards-providers)/classes - (cards - usable)
	if cards < providers || mayRunShort < 0 {
		return cards*k.largest + 1 // Which is more than there is.
	}
	// With a step less, one card more could be short of it, even if all the rest were empty.
	return r.each + mayRunShort*(r.each-step) + (usable-mayRunShort-1)*k.largest + unusable
}

// hostsWithoutDevices returns the hosts to try first for a pool that needs no device, so that it leaves
// the RAM beside a card to those who do. It returns none if that makes no difference.
func (pl *placer) hostsWithoutDevices() []*host {
	if pl.tx.hostsWithDevices == 0 || pl.group.needsDevices() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pl.hosts), func(h *host) bool { return len(h.kinds) > 0 })
}

// SplitKind returns the class of a kind of card, and the traits that tell it from others.
func SplitKind(name string) (class string, traits []string) {
	terms := strings.Split(name, ":")
	return terms[0], slices.DeleteFunc(terms[1:], func(term string) bool { return term == onRoot || strings.HasPrefix(term, "+") })
}
