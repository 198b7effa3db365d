package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotkeeper/slotkeeper/internal/cli/commitfile"
	"github.com/slotkeeper/slotkeeper/internal/size"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// termFlags are the flags for terms that "commitment create" and "commitment set" share.
type termFlags struct {
	cmd               *cobra.Command
	maxPerHost, cores int64
	disk              string
	noCap, noSharing  bool
	projects, domains []string
}

func (t *termFlags) addTo(cmd *cobra.Command) {
	t.cmd = cmd
	flags := cmd.Flags()
	flags.Int64Var(&t.maxPerHost, "max-per-host", 0, "keep at most `N` of an exact commitment's servers on one host; 1 suits an anti-affinity group")
	flags.Int64Var(&t.cores, "max-cores", 0, "cap the commitment at `N` cores in all")
	flags.StringVar(&t.disk, "max-disk", "", "cap the commitment at this `size` of local disk in all, such as 500GB, or 0 for servers on volumes")
	flags.BoolVar(&t.noCap, "no-cap", false, "keep room for any mix of flavors, whatever the group's default cap")
	flags.StringArrayVar(&t.projects, "share-with-project", nil, "let this `project` draw on it too; may be repeated")
	flags.StringArrayVar(&t.domains, "share-with-domain", nil, "let all projects of this `domain` draw on it too; may be repeated")
}

func (t *termFlags) given(name string) bool { return t.cmd.Flags().Changed(name) }

// cap returns nil unless a flag speaks of the cap. A class that no flag names is bounded as in base.
func (t *termFlags) cap(base openapi.Cap) (*openapi.Cap, error) {
	switch bounds := t.given("max-cores") || t.given("max-disk"); {
	case t.noCap && bounds:
		return nil, failf(exitUsage, "give --no-cap, or --max-cores and --max-disk, not both")
	case t.noCap:
		return &openapi.Cap{}, nil
	case !bounds:
		return nil, nil
	case t.given("max-cores") && t.cores < 1:
		return nil, failf(exitUsage, "--max-cores: give a number above zero")
	case t.given("max-cores"):
		base.Cores = t.cores
	}
	if t.given("max-disk") {
		gb, err := commitfile.ParseDisk(t.disk)
		if err != nil {
			return nil, failf(exitUsage, "--max-disk: %w", err)
		}
		base.DiskGB = &gb
	}
	return &base, nil
}

func (t *termFlags) sharedWith() *openapi.SharedWith {
	if len(t.projects)+len(t.domains) == 0 && !t.noSharing {
		return nil
	}
	return &openapi.SharedWith{Projects: t.projects, Domains: t.domains}
}

func (t *termFlags) fill(item *openapi.NewCommitment) (err error) {
	switch {
	case t.given("max-per-host") && (!item.Exact || t.maxPerHost < 1):
		return failf(exitUsage, "--max-per-host needs --exact, and a number above zero")
	case item.Exact && item.Flavor == "":
		return failf(exitUsage, "--exact needs --flavor")
	}
	item.MaxPerHost, item.SharedWith = t.maxPerHost, t.sharedWith()
	item.Cap, err = t.cap(openapi.Cap{})
	return err
}

// change reads the commitment first if only one class of its cap is to change, since the API replaces the whole cap.
func (t *termFlags) change(a *app, id string, update *openapi.CommitmentUpdate) (err error) {
	switch {
	case t.noSharing && len(t.projects)+len(t.domains) > 0:
		return failf(exitUsage, "give --no-sharing, or whom to share with, not both")
	case t.given("count") && update.Count < 1:
		return failf(exitUsage, "--count: give a number above zero")
	case t.given("max-per-host"):
		update.MaxPerHost = &t.maxPerHost
	}
	var base openapi.Cap
	if t.given("max-cores") != t.given("max-disk") {
		old, err := read[openapi.Commitment](a.api.GetCommitment(a.ctx, id))
		if err != nil {
			return err
		} else if old.Cap != nil {
			base = *old.Cap
		}
	}
	update.SharedWith = t.sharedWith()
	update.Cap, err = t.cap(base)
	return err
}

// termCells have the names and spellings that commitfile reads. A table shows only the first, unless it is --long.
func termCells(c openapi.Commitment) []cell {
	var with openapi.SharedWith
	if c.SharedWith != nil {
		with = *c.SharedWith
	}
	var limit, cores, disk string
	if c.MaxPerHost > 0 {
		limit = strconv.FormatInt(c.MaxPerHost, 10)
	}
	if c.Cap != nil && c.Cap.Cores > 0 {
		cores = strconv.FormatInt(c.Cap.Cores, 10)
	}
	if c.Cap != nil && c.Cap.DiskGB != nil {
		disk = strconv.FormatInt(*c.Cap.DiskGB, 10)
	}
	return []cell{
		col("Terms", termsText(c)), extra("Flavor", c.Flavor), extra("Exact", c.Exact), extra("Max per host", limit),
		extra("Max cores", cores), extra("Max disk GB", disk), extra("Shared with projects", with.Projects), extra("Shared with domains", with.Domains),
	}
}

func termsText(c openapi.Commitment) string {
	var parts []string
	if c.Exact {
		parts = append(parts, fmt.Sprintf("exactly %d of %s", c.Count, c.Flavor))
	}
	if c.MaxPerHost > 0 {
		parts = append(parts, fmt.Sprintf("at most %d per host", c.MaxPerHost))
	}
	if c.Cap != nil {
		parts = append(parts, "at most "+capText(c.Cap))
	}
	if c.SharedWith != nil {
		parts = append(parts, "shared")
	}
	return strings.Join(parts, ", ")
}

func capText(limit *openapi.Cap) string {
	var parts []string
	if limit != nil && limit.Cores > 0 {
		parts = append(parts, size.Count(limit.Cores, "core"))
	}
	if limit != nil && limit.DiskGB != nil {
		parts = append(parts, fmt.Sprintf("%d GB disk", *limit.DiskGB))
	}
	return strings.Join(parts, " and ")
}

func capPerGiBText(limit *openapi.CapPerGiB) string {
	var parts []string
	if limit != nil && limit.Cores > 0 {
		parts = append(parts, fmt.Sprintf("cores_per_gib: %g", limit.Cores))
	}
	if limit != nil && limit.DiskGB != nil {
		parts = append(parts, fmt.Sprintf("disk_gb_per_gib: %g", *limit.DiskGB))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// writePrices says what a committed GiB of a group costs, and what a cap would change.
func writePrices(p *page, g openapi.FlavorGroup) {
	section(p, "Without a cap, each committed GiB keeps", g.Costs, func(c openapi.Cost) []cell {
		return []cell{col("Class", c.Class), col("Per GiB", strconv.FormatFloat(c.PerGiB, 'g', 4, 64)), col("Because of", c.Flavor)}
	})
	section(p, "RAM that could be committed if the zone were empty", g.Sellable, func(s openapi.Sellable) []cell {
		share := func(mib int64) string {
			return fmt.Sprintf("%s (%.0f %%)", ram(mib), 100*float64(mib)/float64(max(s.CapacityMiB, 1)))
		}
		cells := []cell{col("Zone", s.Zone), col("Without a cap", share(s.UncappedMiB))}
		if g.DefaultCap != nil {
			cells = append(cells, col("With the default cap", share(s.DefaultCapMiB)))
		}
		return append(cells, col("In the hosts' proportions", share(s.HostCapMiB)), col("Which are", capPerGiBText(s.HostCap)))
	})
	if g.DefaultCap != nil {
		p.headingf("New commitments get the default_cap %s.", capPerGiBText(g.DefaultCap))
	}
}

// fitFlags are the terms that "fit" asks about.
type fitFlags struct {
	cmd         *cobra.Command
	exact       bool
	maxPerHost  int64
	cores, disk float64
}

func (f *fitFlags) addTo(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.BoolVar(&f.exact, "exact", false, "for servers of just that --flavor")
	flags.Int64Var(&f.maxPerHost, "max-per-host", 0, "with --exact, at most `N` on one host")
	flags.Float64Var(&f.cores, "cores-per-gib", 0, "with a cap of `N` cores for each GiB (default: the group's)")
	flags.Float64Var(&f.disk, "disk-per-gib", 0, "with a cap of `N` GB of local disk for each GiB (default: the group's)")
}

func (f *fitFlags) fill(p *openapi.GetFitParams) *openapi.GetFitParams {
	p.Exact, p.MaxPerHost, p.CoresPerGiB = given(f.exact), given(f.maxPerHost), given(f.cores)
	if f.cmd.Flags().Changed("disk-per-gib") {
		p.DiskGBPerGiB = &f.disk
	}
	return p
}
