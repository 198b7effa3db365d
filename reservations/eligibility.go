package reservations

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// accepts reports whether Nova's filters would let a server of the flavor onto the empty host.
func (h *Host) accepts(f Flavor) bool {
	size := h.own(f.Size(false))
	if size[MemoryMB] == 0 || size.Charge()[Cores] != f.Size(false).Charge()[Cores] {
		return false // Only disk can come from another provider.
	}
	if !size.Fits(h.Inventory.Capacity) || !size.Fits(h.Inventory.MaxUnit) {
		return false
	}
	for key, value := range f.ExtraSpecs {
		if !h.satisfies(key, value) {
			return false
		}
	}
	// An isolated aggregate takes only flavors that require its traits.
	for key, values := range h.Service.Metadata {
		if strings.HasPrefix(key, "trait:") && slices.Contains(values, "required") && f.ExtraSpecs[key] != "required" {
			return false
		}
	}
	return true
}

func (h *Host) satisfies(key, value string) bool {
	scope, name, _ := strings.Cut(key, ":")
	switch {
	case strings.HasPrefix(scope, "trait") && (value == "required" || value == "forbidden"):
		return h.hasTrait(name) == (value == "required")
	case scope == "aggregate_instance_extra_specs":
		return slices.ContainsFunc(h.Service.Metadata[name], func(have string) bool { return matchSpec(have, value) })
	case key == "capabilities:hypervisor_type":
		return matchSpec(strings.ToLower(h.Service.HypervisorType), strings.ToLower(value))
	}
	return true
}

// scopeSpecs spells out the unscoped extra specs, such as "ssd=true", that some aggregate has a
// key for. Nova matches them only if a filter is enabled, of which that is the only sign.
func (l *Ledger) scopeSpecs(flavors []Flavor) []Flavor {
	scoped := slices.Clone(flavors)
	for i, f := range flavors {
		for key, value := range f.ExtraSpecs {
			if !strings.Contains(key, ":") && l.metadataKeys[key] > 0 {
				scoped[i].ExtraSpecs = maps.Clone(scoped[i].ExtraSpecs)
				scoped[i].ExtraSpecs["aggregate_instance_extra_specs:"+key] = value
			}
		}
	}
	return scoped
}

// countMetadata follows a change to a host, and sorts the flavors anew if a key has come or gone.
func (l *Ledger) countMetadata(old, next *Host) {
	changed := false
	if next != nil {
		for key := range next.Service.Metadata {
			l.metadataKeys[key]++
			changed = changed || l.metadataKeys[key] == 1
		}
	}
	if old != nil {
		for key := range old.Service.Metadata {
			if l.metadataKeys[key]--; l.metadataKeys[key] == 0 {
				delete(l.metadataKeys, key)
				changed = true
			}
		}
	}
	if changed {
		l.setCatalog(l.catalog)
	}
}

func (h *Host) hasTrait(trait string) bool {
	_, found := slices.BinarySearch(h.Inventory.Traits, trait)
	return found
}

// lacks reports whether the host's own provider has no inventory of a class, as with shared disk.
func (h *Host) lacks(c Class) bool {
	return h.Inventory.Capacity[c] == 0 && h.Inventory.MaxUnit[c] == 0
}

// own drops from size the classes that the host lacks.
func (h *Host) own(size Resources) Resources {
	for c := range size {
		if h.lacks(Class(c)) {
			size[c] = 0
		}
	}
	return size
}

// tenants returns the projects that aggregates restrict the host to, or nil if they do not.
func (h *Host) tenants() (projects []string) {
	for key, values := range h.Service.Metadata {
		if strings.HasPrefix(key, "filter_tenant_id") {
			projects = append(projects, values...)
		}
	}
	return projects
}

// matchSpec applies an extra spec such as ">= 4" or "<or> a <or> b" to a host's value.
func matchSpec(have, spec string) bool {
	words := strings.Fields(spec)
	if len(words) < 2 {
		return have == spec
	}
	op, want := words[0], words[1]
	switch op {
	case "<or>":
		return have != "<or>" && slices.Contains(words, have)
	case "<in>":
		return strings.Contains(have, want)
	case "<all-in>":
		return !slices.ContainsFunc(words[1:], func(w string) bool { return !strings.Contains(have, w) })
	case "s==", "s!=", "s<", "s<=", "s>", "s>=":
		return ordered(op[1:], cmp.Compare(have, want))
	case "=", "==", "!=", "<=", ">=":
		a, errA := strconv.ParseFloat(have, 64)
		b, errB := strconv.ParseFloat(want, 64)
		return errA == nil && errB == nil && ordered(op, cmp.Compare(a, b))
	}
	return have == spec
}

func ordered(op string, sign int) bool {
	switch op {
	case "==":
		return sign == 0
	case "!=":
		return sign != 0
	case "<":
		return sign < 0
	case "<=":
		return sign <= 0
	case ">":
		return sign > 0
	default: // Nova reads "=" as "at least".
		return sign >= 0
	}
}

// tenant is what decides which hosts a project's slots may use.
type tenant struct {
	project             string
	required, forbidden []string
}

// tenant applies the isolation rules to the owner of a commitment.
func (p *Policy) tenant(c *Commitment) tenant {
	t := tenant{project: c.Project}
	for _, rule := range p.Isolation {
		if matchesAny(rule.Domains, c.Domain, c.DomainName) || matchesAny(rule.Projects, c.Project, c.ProjectName) {
			t.required = append(t.required, rule.Trait)
		}
	}
	for _, rule := range p.Isolation {
		if rule.Exclusive && !slices.Contains(t.required, rule.Trait) {
			t.forbidden = append(t.forbidden, rule.Trait)
		}
	}
	return t
}

func (t *tenant) mayUse(h *host) bool {
	if h.tenants != nil && !slices.Contains(h.tenants, t.project) {
		return false
	}
	for _, trait := range t.required {
		if !h.facts.hasTrait(trait) {
			return false
		}
	}
	return !slices.ContainsFunc(t.forbidden, h.facts.hasTrait)
}
