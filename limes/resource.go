package limes

import (
	"fmt"
	"regexp"
)

// Kind is which of a flavor group's three resources is meant.
type Kind string

// The resources of every flavor group.
const (
	KindRAM       Kind = "ram"
	KindCores     Kind = "cores"
	KindInstances Kind = "instances"
)

// The group may itself contain "_", and only what Limes allows in a name.
var resourceName = regexp.MustCompile(`^hw_version_([a-zA-Z0-9._-]+)_(ram|cores|instances)$`)

// Resource is a resource name taken apart.
type Resource struct {
	Group string
	Kind  Kind
}

// ParseResource reads hw_version_<group>_ram, _cores or _instances. To learn
// whether Limes would accept a group's name, parse its Resource's String.
func ParseResource(name string) (Resource, error) {
	match := resourceName.FindStringSubmatch(name)
	if match == nil {
		return Resource{}, fmt.Errorf("resource %.100q: want hw_version_<group>_ram, _cores or _instances, "+
			"with a group of letters, digits, '.', '_' and '-'", name)
	}
	return Resource{Group: match[1], Kind: Kind(match[2])}, nil
}

// String returns the name under which Limes knows the resource.
func (r Resource) String() string { return "hw_version_" + r.Group + "_" + string(r.Kind) }
