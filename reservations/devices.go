package reservations

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file works out which devices a flavor asks for. cards.go matches that with what a host has.

var placementName = regexp.MustCompile(`^[A-Z0-9_]{1,255}$`)

// IsDeviceClass reports whether slots reserve a class of Placement's as devices. That leaves out those
// of Resources, and those that Nova derives from ports and images, which no flavor shows in full.
func IsDeviceClass(name string) bool {
	if _, inResources := ParseClass(name); inResources {
		return false
	}
	fromElsewhere := strings.HasPrefix(name, "NET_") || name == "IPV4_ADDRESS" || name == "MEM_ENCRYPTION_CONTEXT"
	return !fromElsewhere && placementName.MatchString(name)
}

// CheckPCIAlias returns what is wrong with a value of Policy.PCIAliases, or nil.
func CheckPCIAlias(value string) error {
	words := strings.Fields(value)
	if len(words) == 0 || !IsDeviceClass(words[0]) {
		return fmt.Errorf("%q must begin with the devices' resource class in Placement, such as CUSTOM_PCI_10DE_20B5", value)
	}
	for _, trait := range words[1:] {
		if !placementName.MatchString(strings.TrimPrefix(trait, "!")) {
			return fmt.Errorf("%q is not a trait as Placement writes it, such as CUSTOM_FAST or !CUSTOM_SLOW", trait)
		}
	}
	return nil
}

// deviceRequest is a request group's demand for one class. Placement takes each group from a single card.
type deviceRequest struct {
	class string
	// There are count like groups, of each units.
	each, count int64
	// traits are the card's. One that begins with "!" is forbidden, and one with "~" may be on the host instead.
	traits []string
	// isolated is set if no other such group may share its card.
	isolated bool
	// beside has the other classes that a numbered group asks for, sorted. Its one provider must have them too.
	beside []string
}

// selector names the request in an Extra, as in "VGPU:CUSTOM_A16:#2". The name of a kind of card is a selector too.
func (r deviceRequest) selector() string {
	terms := slices.Concat([]string{r.class}, besideTerms(r.beside), r.traits)
	if r.each > 1 {
		terms = append(terms, fmt.Sprint("#", r.each))
	}
	return strings.Join(terms, ":")
}

// besideTerms names further classes of a provider in a selector.
func besideTerms(classes []string) (terms []string) {
	for _, class := range classes {
		terms = append(terms, "+"+class)
	}
	return terms
}

// classOf returns the class in the name of a kind of card, or in a selector.
func classOf(name string) string {
	class, _, _ := strings.Cut(name, ":")
	return class
}

// ByClass adds up the kinds of each class.
func (e Extra) ByClass() Extra {
	if e.devices == "" {
		return e
	}
	counts := map[string]int64{}
	for name, n := range e.All() {
		counts[classOf(name)] += n
	}
	return NewExtra(counts)
}

// ReservesExtra reports whether devices and places are reserved. They are not while a release that
// knows neither may share the store.
func (l *Ledger) ReservesExtra() bool { return !l.fourClassesOnly }

const (
	aliasSpec   = "pci_passthrough:alias"
	profileSpec = "accel:device_profile"
)

// deviceRequests returns the devices of a flavor that can be counted.
func (r *rules) deviceRequests(f Flavor) (requests []deviceRequest) {
	if r.fourClassesOnly {
		return nil
	}
	for key, value := range f.ExtraSpecs {
		scope, class, _ := strings.Cut(key, ":")
		group, isResource := strings.CutPrefix(scope, "resources")
		if !isResource || !IsDeviceClass(class) {
			continue
		}
		if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil && n > 0 {
			isolated := group != "" && f.ExtraSpecs["group_policy"] == "isolate"
			requests = append(requests, deviceRequest{class, min(n, MaxSize), 1, f.traitsOfGroup(group), isolated, f.classesBeside(group, class)})
		}
	}
	for alias, n := range f.pciAliases() {
		if words := strings.Fields(r.pciAliases[alias]); len(words) > 0 { // Nova makes a group of each device.
			requests = append(requests, deviceRequest{words[0], 1, n, words[1:], f.ExtraSpecs["group_policy"] == "isolate", nil})
		}
	}
	slices.SortFunc(requests, func(a, b deviceRequest) int { return cmp.Compare(a.selector(), b.selector()) })
	return requests
}

// classesBeside returns the other classes that must come from the same provider as one of a request
// group's. Only the group without a number may draw on several providers.
func (f Flavor) classesBeside(group, class string) (classes []string) {
	if group == "" {
		return nil
	}
	for key, value := range f.ExtraSpecs {
		other, ofGroup := strings.CutPrefix(key, "resources"+group+":")
		if !ofGroup || other == class {
			continue
		}
		_, inResources := ParseClass(other)
		if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil && n > 0 && (inResources || IsDeviceClass(other)) {
			classes = append(classes, other)
		}
	}
	slices.Sort(classes)
	return classes
}

// traitsOfGroup returns what a request group asks of its card. The group without a number
// is content if any provider that it draws on has a required trait.
func (f Flavor) traitsOfGroup(group string) (traits []string) {
	for key, value := range f.ExtraSpecs {
		trait, ofGroup := strings.CutPrefix(key, "trait"+group+":")
		switch {
		case !ofGroup || !placementName.MatchString(trait):
		case value == "forbidden":
			traits = append(traits, "!"+trait)
		case value == "required" && group == "":
			traits = append(traits, "~"+trait)
		case value == "required":
			traits = append(traits, trait)
		}
	}
	slices.Sort(traits)
	return traits
}

// pciAliases reads "a100:2, nic:1".
func (f Flavor) pciAliases() map[string]int64 {
	spec := f.ExtraSpecs[aliasSpec]
	if spec == "" {
		return nil
	}
	counts := map[string]int64{}
	for part := range strings.SplitSeq(spec, ",") {
		alias, count, _ := strings.Cut(part, ":")
		if n, err := strconv.ParseInt(strings.TrimSpace(count), 10, 64); err == nil && n > 0 {
			counts[strings.TrimSpace(alias)] += min(n, MaxSize)
		}
	}
	return counts
}

// need is what a server of the flavor asks of any host. host.own says what that comes to on one.
func (r *rules) need(f Flavor, size Resources) space {
	need := space{Resources: size}
	for _, request := range r.deviceRequests(f) {
		need.extra = need.extra.Add(oneKind(request.selector(), min(request.each*request.count, MaxSize)))
	}
	return need
}

// needOf is need for a scheduling call.
func (l *Ledger) needOf(req *Request) space { return l.need(req.Flavor, req.Size) }

// DevicesOf returns the devices that are reserved for one server of a flavor, by class.
func (l *Ledger) DevicesOf(f Flavor) Extra { return l.need(f, Resources{}).extra.ByClass() }

// unknownAliases returns the PCI aliases of a flavor that Policy.PCIAliases lacks, sorted.
func (l *Ledger) unknownAliases(f Flavor) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.pciAliases())), func(alias string) bool { return l.pciAliases[alias] != "" })
}

// uncountable says why some of a flavor's devices cannot be reserved and what would help, or is empty.
func (l *Ledger) uncountable(f Flavor) string {
	if unknown := l.unknownAliases(f); len(unknown) > 0 {
		return fmt.Sprintf("the PCI alias %s of flavor %s cannot be counted: set [pci] report_in_placement in nova.conf, and map the alias to its resource class in the setting pci_aliases", unknown[0], f.Name)
	}
	if profile := f.ExtraSpecs[profileSpec]; profile != "" {
		return fmt.Sprintf("the device profile %s of flavor %s cannot be counted, since only Cyborg knows its resource classes: ask for them with resources:CLASS, or with a PCI alias and [pci] report_in_placement in nova.conf", profile, f.Name)
	}
	return ""
}

// markDevices notes in each flavor which of its devices are reserved, so that its group lists only the others as
// unreserved. It also finds the step in which each class is taken.
func (l *Ledger) markDevices(flavors []Flavor) []Flavor {
	l.deviceSteps = map[string]int64{}
	for i, f := range flavors {
		flavors[i] = l.marked(f)
		for _, request := range l.deviceRequests(f) {
			l.deviceSteps[request.class] = gcd(l.deviceSteps[request.class], request.each)
		}
	}
	return flavors
}

func (l *Ledger) marked(f Flavor) Flavor {
	f.hasDevices = len(l.deviceRequests(f)) > 0
	f.aliasesCounted = f.hasDevices && len(l.unknownAliases(f)) == 0
	return f
}

func (g *Group) needsDevices() bool {
	return g != nil && slices.ContainsFunc(g.Flavors, func(f Flavor) bool { return f.hasDevices })
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// deviceCaveats says what would have to change for all the devices of a group to be reserved.
func (l *Ledger) deviceCaveats(g *Group) (caveats []string) {
	atFormat2 := rules{pciAliases: l.pciAliases}
	if l.fourClassesOnly && slices.ContainsFunc(g.Flavors, func(f Flavor) bool { return len(atFormat2.deviceRequests(f)) > 0 }) {
		caveats = append(caveats, `Devices are reserved only once the operator has run "slotkeeper store upgrade".`)
	}
	for _, f := range g.Flavors {
		if why := l.uncountable(f); why != "" {
			return append(caveats, "T"+why[1:]+".")
		}
	}
	return caveats
}

// DevicesFor returns the devices that a commitment keeps while none of it is in use, by class.
func (l *Ledger) DevicesFor(c *Commitment) Extra {
	inForce := *c
	inForce.Status = Confirmed
	g := l.groupFor(c.PoolKey, []*Commitment{&inForce})
	if !g.needsDevices() {
		return Extra{}
	}
	sizes := l.zone(c.Zone).pieceSizes(g, c.Resource)
	return l.devicesByClass(sizes, c.Resource).shape(total(sizes.cut(c.Amount)))
}

func (l *Ledger) devicesByClass(sizes sizeList, r Resource) deviceList {
	return newDeviceList(sizes, r, func(f Flavor) (need, slack Extra) { return l.DevicesOf(f), Extra{} })
}

// deviceAccruals returns a copy of an accrual for each class of devices that a pool's commitments keep.
func (l *Ledger) deviceAccruals(p *pool, a Accrual) (list []Accrual) {
	if !l.groupOf(p).needsDevices() {
		return nil
	}
	var committed, short, used Extra
	for _, r := range allResources {
		sizes := l.pieceSizes(p, r)
		devices := l.devicesByClass(sizes, r)
		committed, short = committed.max(devices.shape(total(sizes.cut(p.promised[r])))), short.max(devices.shape(l.coverage(p, r).shortfall()))
	}
	for in := range p.instances {
		var most Extra // A server that is moving counts once.
		for _, allocation := range in.allocations {
			most = most.max(allocation.Extra.ByClass())
		}
		used = used.Add(most)
	}
	for class, n := range committed.All() {
		a.Resource, a.Committed, a.Used = class, n, min(used.Of(class), n)
		a.Short = min(short.Of(class), n-a.Used)
		list = append(list, a)
	}
	return list
}
