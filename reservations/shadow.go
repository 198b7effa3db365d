package reservations

import (
	"slices"
)

// SetShadow switches shadow mode for one zone.
func (tx *Tx) SetShadow(zone string, on bool) {
	settings := tx.Settings()
	settings.ShadowZones = slices.DeleteFunc(slices.Clone(settings.ShadowZones), func(z string) bool { return z == zone })
	if on {
		settings.ShadowZones = append(settings.ShadowZones, zone)
		slices.Sort(settings.ShadowZones)
	}
	tx.put(&settings)
}

func (l *Ledger) inShadow(o *option, opts ScheduleOptions) bool {
	return opts.Shadow || o.host != nil && l.settings != nil && slices.Contains(l.settings.ShadowZones, o.host.zone.name)
}

// shadows reports whether any offered host is in shadow mode.
func (l *Ledger) shadows(all []option, opts ScheduleOptions) bool {
	if !opts.Shadow && len(l.Settings().ShadowZones) == 0 {
		return false
	}
	for i := range all {
		if l.inShadow(&all[i], opts) {
			return true
		}
	}
	return false
}

// shadow gives Nova its own list back and lets the holds follow it. If the list also has
// hosts of enforced zones, those are judged as ever, and the others pass after them.
func (tx *Tx) shadow(req *Request, d Decision, opts ScheduleOptions, all []option, fitting []*option, repeated *Hold) Decision {
	d.Shadowed = true
	if len(fitting) == 0 {
		d.Outcome = Refused
		d.explain(all, req.Size, explainedInRefusal)
		tx.classify(&d, req, all)
	} else {
		d.explain(all, req.Size, explainedInAnswer)
		d.answer(fitting)
	}

	var answer []*option
	enforced := slices.ContainsFunc(all, func(o option) bool { return o.host != nil && !tx.inShadow(&o, opts) })
	if enforced {
		answer = slices.DeleteFunc(slices.Clone(fitting), func(o *option) bool { return o.tier != tierSlot || tx.inShadow(o, opts) })
		for i := range all {
			if o := &all[i]; tx.inShadow(o, opts) && o.tier != tierDuplicate || o.tier < tierDropped && o.tier != tierSlot {
				answer = append(answer, o)
			}
		}
		d.Hosts = make([]string, len(answer))
		for i, o := range answer {
			d.Hosts[i] = o.Host
		}
	} else {
		d.Hosts = hostNames(req.Hosts)
		for _, name := range d.Hosts[:min(len(d.Hosts), 1+alternates)] {
			if i := slices.IndexFunc(all, func(o option) bool { return o.Host == name && o.tier != tierDuplicate }); i >= 0 {
				answer = append(answer, &all[i])
			}
		}
	}

	d.Overruled, tx.forced = answer[0].tier == tierDropped, true
	if repeated != nil && req.Batch == "" && answer[0].host != nil && answer[0].host.id != repeated.Host {
		repeated = nil
	}
	tx.holdOrRepeat(req, &d, answer, repeated)
	// Nova's first host may break a piece that ours would have spared.
	if p := answer[0].pool; p != nil && !tx.whole(p) {
		tx.unserved = append(tx.unserved, p)
	}
	if d.Overruled || len(tx.unserved) > 0 {
		tx.settle()
	}
	return d
}
