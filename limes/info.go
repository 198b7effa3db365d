package limes

import "encoding/json"

// Topology says how a resource is divided among availability zones.
type Topology string

// The topologies that Limes accepts.
const (
	TopologyFlat        Topology = "flat"         // only AZAny
	TopologyAZAware     Topology = "az-aware"     // usage per zone, one quota
	TopologyAZSeparated Topology = "az-separated" // usage and quota per zone
)

// Zone names that LIQUID reserves.
const (
	AZAny     = "any"     // the only zone of a flat resource
	AZUnknown = "unknown" // whatever lies outside a request's AllAZs; never has quota
)

// ServiceInfo answers GET /v1/info.
type ServiceInfo struct {
	// Version must change exactly when anything else here does.
	Version                int64                       `json:"version"`
	DisplayName            string                      `json:"displayName,omitempty"`
	Categories             map[string]CategoryInfo     `json:"categories,omitempty"`
	Resources              map[string]ResourceInfo     `json:"resources"`
	CapacityMetricFamilies map[string]MetricFamilyInfo `json:"capacityMetricFamilies,omitempty"`
	UsageMetricFamilies    map[string]MetricFamilyInfo `json:"usageMetricFamilies,omitempty"`

	UsageReportNeedsProjectMetadata        bool `json:"usageReportNeedsProjectMetadata,omitempty"`
	QuotaUpdateNeedsProjectMetadata        bool `json:"quotaUpdateNeedsProjectMetadata,omitempty"`
	CommitmentHandlingNeedsProjectMetadata bool `json:"commitmentHandlingNeedsProjectMetadata,omitempty"`
}

// CategoryInfo declares a heading for resources. At least one must use it.
type CategoryInfo struct {
	DisplayName string `json:"displayName"`
}

// ResourceInfo declares one resource.
type ResourceInfo struct {
	DisplayName  string `json:"displayName,omitempty"`
	CategoryName string `json:"categoryName,omitempty"`
	// Changing Unit makes Limes rescale its commitments without telling us.
	Unit                Unit            `json:"unit"`
	Topology            Topology        `json:"topology"`
	HasCapacity         bool            `json:"hasCapacity"`
	NeedsResourceDemand bool            `json:"needsResourceDemand"`
	HasQuota            bool            `json:"hasQuota"`
	HandlesCommitments  bool            `json:"handlesCommitments,omitempty"`
	Attributes          json.RawMessage `json:"attributes,omitempty"`
}

// MetricFamilyInfo declares metrics that every report must then carry.
type MetricFamilyInfo struct {
	Type      string   `json:"type"`
	Help      string   `json:"help"`
	LabelKeys []string `json:"labelKeys"`
}

// ProjectMetadata comes with the requests for which ServiceInfo asks for it.
type ProjectMetadata struct {
	UUID   string         `json:"uuid"`
	Name   string         `json:"name"`
	Domain DomainMetadata `json:"domain"`
}

// DomainMetadata names a project's domain.
type DomainMetadata struct {
	UUID string `json:"uuid"`
	Name string `json:"name"`
}
