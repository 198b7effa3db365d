package reservations

import (
	"strings"
	"testing"
)

func TestSlotsGoOnlyWhereNovaWouldPutTheServers(t *testing.T) {
	metadata := func(key string, values ...string) func(*Host) {
		return func(h *Host) { h.Service.Metadata = map[string][]string{key: values} }
	}
	trait := func(name string) func(*Host) { return func(h *Host) { h.Inventory.Traits = []string{name} } }
	isolated := func(h *Host) { trait("CUSTOM_A")(h); metadata("trait:CUSTOM_A", "required")(h) }
	plain := func(*Host) {}
	for name, c := range map[string]struct {
		host      func(*Host)
		specs     specs
		isolation Isolation
		want      bool
	}{
		"plain":                         {host: plain, want: true},
		"down":                          {host: func(h *Host) { h.Service.Up = false }},
		"disabled":                      {host: func(h *Host) { h.Service.Enabled = false }},
		"disabled by trait":             {host: trait("COMPUTE_STATUS_DISABLED")},
		"cordoned":                      {host: func(h *Host) { h.Cordon = "repairs" }},
		"in another zone":               {host: func(h *Host) { h.Service.Zone = "b" }},
		"max_unit too small":            {host: func(h *Host) { h.Inventory.MaxUnit[VCPU] = 3 }},
		"no PCPU":                       {host: plain, specs: specs{"hw:cpu_policy": "dedicated"}},
		"required trait":                {host: trait("CUSTOM_A"), specs: specs{"trait:CUSTOM_A": "required"}, want: true},
		"required trait missing":        {host: plain, specs: specs{"trait1:CUSTOM_A": "required"}},
		"forbidden trait":               {host: trait("CUSTOM_A"), specs: specs{"trait:CUSTOM_A": "forbidden"}},
		"forbidden trait missing":       {host: plain, specs: specs{"trait:CUSTOM_A": "forbidden"}, want: true},
		"aggregate matches":             {host: metadata("disk", "hdd", "ssd"), specs: specs{"aggregate_instance_extra_specs:disk": "ssd"}, want: true},
		"aggregate differs":             {host: metadata("disk", "hdd"), specs: specs{"aggregate_instance_extra_specs:disk": "ssd"}},
		"aggregate missing":             {host: plain, specs: specs{"aggregate_instance_extra_specs:disk": "ssd"}},
		"unscoped matches":              {host: metadata("disk", "ssd"), specs: specs{"disk": "ssd"}, want: true},
		"unscoped differs":              {host: metadata("disk", "hdd"), specs: specs{"disk": "ssd"}},
		"unscoped, in no aggregate":     {host: plain, specs: specs{"disk": "ssd"}, want: true},
		"hypervisor matches":            {host: plain, specs: specs{"capabilities:hypervisor_type": "QEMU"}, want: true},
		"hypervisor differs":            {host: plain, specs: specs{"capabilities:hypervisor_type": "CH"}},
		"isolated aggregate":            {host: isolated},
		"isolated aggregate, asked for": {host: isolated, specs: specs{"trait:CUSTOM_A": "required"}, want: true},
		"tenant listed":                 {host: metadata("filter_tenant_id_2", "alpha", "beta"), want: true},
		"tenant not listed":             {host: metadata("filter_tenant_id", "beta")},
		"tied to a trait":               {host: trait("CUSTOM_A"), isolation: Isolation{Projects: []string{"al*"}, Trait: "CUSTOM_A", Exclusive: true}, want: true},
		"tied to a missing trait":       {host: plain, isolation: Isolation{Projects: []string{"al*"}, Trait: "CUSTOM_A"}},
		"another's trait":               {host: trait("CUSTOM_A"), isolation: Isolation{Projects: []string{"beta"}, Trait: "CUSTOM_A"}, want: true},
		"another's exclusive trait":     {host: trait("CUSTOM_A"), isolation: Isolation{Projects: []string{"beta"}, Trait: "CUSTOM_A", Exclusive: true}},
	} {
		f, h, policy := flavorOf(16, 4, 0), hostOf("h1", 64), groupAll(0)
		f.ExtraSpecs, policy.Isolation = c.specs, []Isolation{c.isolation}
		c.host(h)
		l := ledgerOf(policy, []Flavor{f}, h)
		if err := commit(l, commitmentOf("c", "alpha", RAM, 16<<10)); (err == nil) != c.want {
			t.Errorf("%s: committing gave %v, want it accepted: %t", name, err, c.want)
		}
	}
}

func TestExtraSpecOperators(t *testing.T) {
	for _, c := range []struct {
		have, spec string
		want       bool
	}{
		{"ssd", "ssd", true}, {"ssd", "SSD", false}, {"two words", "two words", true},
		{"5", "= 4", true}, {"3", "= 4", false}, {"4.0", "== 4", true}, {"4", "!= 4", false},
		{"10", ">= 9", true}, {"10", "<= 9", false}, {"many", ">= 1", false},
		{"10", "s< 9", true}, {"a", "s== a", true}, {"a", "s!= a", false}, {"b", "s> a", true}, {"a", "s>= b", false}, {"a", "s<= a", true},
		{"aes avx", "<in> avx", true}, {"aes", "<in> avx", false},
		{"aes avx", "<all-in> aes avx", true}, {"aes", "<all-in> aes avx", false},
		{"b", "<or> a <or> b", true}, {"c", "<or> a <or> b", false}, {"<or>", "<or> a <or> b", false},
	} {
		if got := matchSpec(c.have, c.spec); got != c.want {
			t.Errorf("%q against %q = %t, want %t", c.have, c.spec, got, c.want)
		}
	}
}

func FuzzMatchSpec(f *testing.F) {
	f.Add("4", ">= 3")
	f.Add("b", "<or> a <or> b")
	f.Add("NaN", "== NaN")
	f.Add("", "<all-in>")
	f.Fuzz(func(t *testing.T, have, spec string) {
		got, words := matchSpec(have, spec), strings.Fields(spec)
		if len(words) < 2 && got != (have == spec) {
			t.Fatalf("%q against the plain value %q = %t", have, spec, got)
		}
		if len(words) > 0 && matchSpec(have, "s== "+words[0]) == matchSpec(have, "s!= "+words[0]) {
			t.Fatalf("%q is both equal and unequal to %q, or neither", have, words[0])
		}
	})
}
