package limes

import "encoding/json"

// CapacityRequest is the body of POST /v1/report-capacity.
type CapacityRequest struct {
	AllAZs           []string                  `json:"allAZs"`
	DemandByResource map[string]ResourceDemand `json:"demandByResource"`
}

// ResourceDemand is sent for resources with NeedsResourceDemand.
type ResourceDemand struct {
	OvercommitFactor float64             `json:"overcommitFactor,omitempty"` // 0 means 1
	PerAZ            map[string]AZDemand `json:"perAZ"`
}

// AZDemand is what all projects together want of a resource in one zone.
type AZDemand struct {
	Usage              uint64 `json:"usage"`
	UnusedCommitments  uint64 `json:"unusedCommitments"`
	PendingCommitments uint64 `json:"pendingCommitments"`
}

// CapacityReport answers a CapacityRequest with exactly the resources that
// have HasCapacity.
type CapacityReport struct {
	InfoVersion int64                       `json:"infoVersion"`
	Resources   map[string]ResourceCapacity `json:"resources"`
	Metrics     map[string][]Metric         `json:"metrics,omitempty"`
}

// ResourceCapacity needs an entry for each of AllAZs, even one without hosts.
type ResourceCapacity struct {
	PerAZ map[string]AZCapacity `json:"perAZ"`
}

// AZCapacity is a resource's capacity in one zone, including what is in use.
type AZCapacity struct {
	Capacity      uint64        `json:"capacity"`
	Usage         *uint64       `json:"usage,omitempty"`
	Subcapacities []Subcapacity `json:"subcapacities,omitempty"`
}

// Subcapacity is a part of an AZCapacity. It needs an ID or a Name.
type Subcapacity struct {
	ID         string          `json:"id,omitempty"`
	Name       string          `json:"name,omitempty"`
	Capacity   uint64          `json:"capacity"`
	Usage      *uint64         `json:"usage,omitempty"`
	Attributes json.RawMessage `json:"attributes,omitempty"`
}

// Metric is one sample, with a value for each of its family's LabelKeys.
type Metric struct {
	Value       float64  `json:"v"`
	LabelValues []string `json:"l"`
}

// UsageRequest is the body of POST /v1/projects/{id}/report-usage.
type UsageRequest struct {
	AllAZs          []string         `json:"allAZs"`
	ProjectMetadata *ProjectMetadata `json:"projectMetadata,omitempty"`
	SerializedState json.RawMessage  `json:"serializedState,omitempty"`
}

// UsageReport answers a UsageRequest with every declared resource, also for
// a project we have never heard of.
type UsageReport struct {
	InfoVersion     int64                    `json:"infoVersion"`
	Resources       map[string]ResourceUsage `json:"resources"`
	Metrics         map[string][]Metric      `json:"metrics,omitempty"`
	SerializedState json.RawMessage          `json:"serializedState,omitempty"`
}

// ResourceUsage is one project's use of a resource.
type ResourceUsage struct {
	Forbidden bool `json:"forbidden"`
	// Quota is set with HasQuota, unless az-separated. Negative is unlimited.
	Quota *int64             `json:"quota,omitempty"`
	PerAZ map[string]AZUsage `json:"perAZ"`
}

// AZUsage is one project's use of a resource in one zone.
type AZUsage struct {
	Usage         uint64  `json:"usage"`
	PhysicalUsage *uint64 `json:"physicalUsage,omitempty"`
	// Quota is set with HasQuota on each real zone of an az-separated resource.
	Quota        *int64        `json:"quota,omitempty"`
	Subresources []Subresource `json:"subresources,omitempty"`
}

// Subresource is one thing that uses a resource. It needs an ID or a Name.
type Subresource struct {
	ID         string          `json:"id,omitempty"`
	Name       string          `json:"name,omitempty"`
	Usage      *uint64         `json:"usage,omitempty"` // only on resources measured in bytes
	Attributes json.RawMessage `json:"attributes,omitempty"`
}

// QuotaRequest is the body of PUT /v1/projects/{id}/quota. The answer is 204.
type QuotaRequest struct {
	Resources       map[string]ResourceQuota `json:"resources"`
	ProjectMetadata *ProjectMetadata         `json:"projectMetadata,omitempty"`
}

// ResourceQuota is the quota to store. For an az-separated resource Limes
// fills PerAZ and leaves Quota at 0.
type ResourceQuota struct {
	Quota uint64             `json:"quota"`
	PerAZ map[string]AZQuota `json:"perAZ,omitempty"`
}

// AZQuota is the quota in one zone.
type AZQuota struct {
	Quota uint64 `json:"quota"`
}
