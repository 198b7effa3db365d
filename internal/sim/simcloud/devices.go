package simcloud

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// deviceGroup is a request group's demand for a class other than the four. One provider has to meet it,
// and in a numbered group the same one for all classes.
type deviceGroup struct {
	suffix, class string
	n             int64
	// alias is set in place of class for a PCI device.
	alias               string
	required, forbidden []string
}

// deviceUse is what an allocation has on one child provider.
type deviceUse struct {
	card  *provider
	class string
	n     int64
	group *deviceGroup
}

func (f *flavor) translateDevices() {
	for _, key := range slices.Sorted(maps.Keys(f.ExtraSpecs)) {
		scope, class, _ := strings.Cut(key, ":")
		suffix, isResource := strings.CutPrefix(scope, "resources")
		n, _ := strconv.ParseInt(f.ExtraSpecs[key], 10, 64)
		if !isResource || n < 1 || slices.Contains(classes[:], class) {
			continue
		}
		g := deviceGroup{suffix: suffix, class: class, n: n}
		for key, value := range f.ExtraSpecs {
			if trait, ok := strings.CutPrefix(key, "trait"+suffix+":"); ok && value == "forbidden" {
				g.forbidden = append(g.forbidden, trait)
			} else if ok {
				g.required = append(g.required, trait)
			}
		}
		f.devices = append(f.devices, g)
	}
	for part := range strings.SplitSeq(f.ExtraSpecs["pci_passthrough:alias"], ",") {
		alias, count, _ := strings.Cut(strings.TrimSpace(part), ":")
		n, _ := strconv.Atoi(count)
		for range n {
			f.devices = append(f.devices, deviceGroup{suffix: alias, alias: alias, n: 1})
		}
	}
}

// pickCards chooses a child of a node for each of a flavor's groups, and reports whether there is one for
// all. Nova promises no order, so the choice goes round the children as the node's generation rises.
func (c *Cloud) pickCards(p *provider, f *flavor, evenIfFull bool) ([]deviceUse, bool) {
	var pick func(uses []deviceUse, groups []deviceGroup) ([]deviceUse, bool)
	pick = func(uses []deviceUse, groups []deviceGroup) ([]deviceUse, bool) {
		if len(groups) == 0 {
			return uses, true
		}
		g := groups[0]
		if g.alias != "" {
			if g.class = c.opts.PCIAliases[g.alias]; g.class == "" {
				return pick(uses, groups[1:]) // Placement does not know these devices.
			}
		}
		for i := range p.children {
			card := p.children[(i+int(p.generation))%len(p.children)]
			inv, used, mayUse := card.other[g.class], card.usedOther[g.class], true
			for _, u := range uses {
				if u.card == card && u.class == g.class {
					used += u.n
				}
				switch earlier := u.group; {
				case g.suffix == "" || earlier.suffix == "":
				case earlier.suffix == g.suffix && g.alias == "":
					mayUse = mayUse && u.card == card
				case f.ExtraSpecs["group_policy"] == "isolate":
					mayUse = mayUse && u.card != card
				}
			}
			hasRoom := g.n <= inv.maxUnit() && (evenIfFull || used+g.n <= inv.capacity())
			if hasRoom && card.hasTraitsOf(g) && mayUse {
				if all, ok := pick(append(slices.Clone(uses), deviceUse{card, g.class, g.n, &groups[0]}), groups[1:]); ok {
					return all, true
				}
			}
		}
		return nil, false
	}
	return pick(nil, f.devices)
}

func (p *provider) hasTraitsOf(g deviceGroup) bool {
	has := func(trait string) bool { return slices.Contains(p.traits, trait) }
	lacks := func(trait string) bool {
		return !has(trait) && (g.suffix != "" || !slices.Contains(p.parent.traits, trait))
	}
	return !slices.ContainsFunc(g.required, lacks) && !slices.ContainsFunc(g.forbidden, has)
}

func (c *Cloud) hasCards(p *provider, f *flavor) bool {
	if len(f.devices) == 0 {
		return true
	}
	_, found := c.pickCards(p, f, false)
	return found
}

func (sh share) countDevices(sign int64) {
	for _, u := range sh.devices {
		u.card.usedOther[u.class] += sign * u.n
	}
}

// cardAllocationsJSON is providerAllocationsJSON for a child.
func cardAllocationsJSON(p *provider) any {
	items := object{}
	for _, con := range p.parent.consumers {
		resources := map[string]int64{}
		for _, u := range con.on(p.parent).devices {
			if u.card == p {
				resources[u.class] += u.n
			}
		}
		if len(resources) > 0 {
			items[con.id] = object{"resources": resources}
		}
	}
	return object{"allocations": items, generationKey: p.generation}
}

// AddCards gives a host some like child providers, each with so many units of a class.
func (c *Cloud) AddCards(host string, cards int, class string, units int64, traits ...string) error {
	for i := range cards {
		name := strings.Join(append([]string{host, class, fmt.Sprint(i)}, traits...), "_")
		if _, err := c.AddProvider(ProviderSpec{Name: name, Parent: host, Other: map[string]Inventory{class: {Total: units}}, Traits: traits}); err != nil {
			return err
		}
	}
	return nil
}

// Devices returns the capacity and the use of a class on a host's children.
func (c *Cloud) Devices(host, class string) (capacity, used int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p, err := c.node(host); err == nil {
		for _, card := range p.children {
			capacity, used = capacity+card.other[class].capacity(), used+card.usedOther[class]
		}
	}
	return capacity, used
}
