package server_test

import (
	"math"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/engine"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/internal/testkit/enginetest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// over36Seconds lets 36 seconds pass, which is a hundredth of an hour, and returns the query for them.
func (o operator) over36Seconds() string {
	o.Run(2 * time.Second) // For the meter to see what has just changed.
	since := o.Clock.Now()
	o.Run(36 * time.Second)
	return "since=" + since.Format(time.RFC3339Nano) + "&until=" + o.Clock.Now().Format(time.RFC3339Nano)
}

func gibHours(item openapi.UsageReportItem) [4]float64 {
	return [4]float64{item.CommittedGibHours, item.UsedGibHours, item.IdleGibHours, item.ShortGibHours}
}

func TestUsageReportSumsEachPool(t *testing.T) {
	o := newOperator(t, 128, 128)
	o.create(asking("alpha", 128))
	o.create(openapi.NewCommitment{Project: "beta", Group: "2101", Zone: "az-a", Resource: "cores", Amount: 8})
	o.Boot("alpha", "c8_m32")
	o.Boot("beta", "c16_m64")
	window := o.over36Seconds()

	r := fetch[openapi.UsageReport](o, "/usage-report?"+window)
	expectList(t, "projects", pluck(r.Items, func(i openapi.UsageReportItem) string { return i.ProjectName }), "alpha", "beta")
	expect(t, "alpha", gibHours(r.Items[0]), [4]float64{1.28, 0.32, 0.96, 0})
	expect(t, "beta's use, which stops at its commitment", [2]float64{r.Items[1].UsedCoreHours, r.Items[1].IdleCoreHours}, [2]float64{0.08, 0})
	expect(t, "measured and not", [2]float64{r.MeasuredHours, r.UnmeasuredHours}, [2]float64{0.01, 0})

	tenant := o.as("alpha", "member")
	expect(t, "items of a tenant", len(fetch[openapi.UsageReport](tenant, "/usage-report?"+window).Items), 1)
	o.refuses(tenant.call("GET", "/usage-report?project=beta", nil), 403, "project", "only its own")
	o.refuses(tenant.call("GET", "/usage-series", nil), 403, "", "roles")
	o.refuses(o.call("GET", "/usage-report?since=2030-01-01T00:00:00Z", nil), 400, "since", "future")
	o.refuses(o.call("GET", "/usage-report?since=2027-01-02T00:00:00Z&until=2027-01-01T00:00:00Z", nil), 400, "until", "before since")

	all := fetch[openapi.UsageReport](o, "/usage-report?since=1970-01-01T00:00:00Z&until=2030-01-01T00:00:00Z")
	expect(t, "until", all.Until, o.Clock.Now())
	expectList(t, "unmeasured", pluck(all.Unmeasured, func(p openapi.Period) int { return p.Since.Year() }), 1970)

	series := fetch[openapi.UsageSeries](o, "/usage-series?zone=az-a&"+window)
	point := series.Items[0].Points[0]
	expect(t, "capacity, taken, committed and used", [4]int64{point.Capacity.RAM >> 10, point.Taken.RAM >> 10, point.Committed.RAM >> 10, point.Used.RAM >> 10},
		[4]int64{256, 192, 128, 32})
}

func TestUsageReportCountsWhatWasShort(t *testing.T) {
	o := newOperator(t, 128, 128)
	o.create(asking("alpha", 256))
	o.Must(o.Cloud.SetDisabled("hv-2", true))
	o.Run(10 * time.Second)
	r := fetch[openapi.UsageReport](o, "/usage-report?"+o.over36Seconds())
	expect(t, "alpha", gibHours(r.Items[0]), [4]float64{2.56, 0, 2.56, 1.28})
}

func TestAccountsOutliveTheStoreAndLeaveTheOutageUnmeasured(t *testing.T) {
	dir := t.TempDir()
	o := operate(apptest.New(t, apptest.Config{World: enginetest.Config{Hosts: []int64{128}, Engine: func(opts *engine.Options) { opts.DataDir = dir }}}))
	o.create(asking("alpha", 128))
	window := o.over36Seconds()
	stopped := o.Clock.Now()
	o.Engine().Stop(o.Ctx)
	o.Kill(o.Engine())
	o.Redis.FlushAll()
	o.Skip(time.Hour)

	o = operate(o.Another())
	o.Run(5 * time.Second)
	expect(t, "before the restart", fetch[openapi.UsageReport](o, "/usage-report?"+window).Items[0].CommittedGibHours, 1.28)
	r := fetch[openapi.UsageReport](o, "/usage-report?since="+stopped.Format(time.RFC3339Nano))
	if math.Abs(r.UnmeasuredHours-1) > 0.001 || len(r.Unmeasured) != 1 || r.Items[0].CommittedGibHours > 0.2 {
		t.Errorf("the report of an hour without the service = %+v", r)
	}
}

func TestTenantsSeeNoLabels(t *testing.T) {
	o, item := newOperator(t, 128), asking("alpha", 64)
	item.Labels = &openapi.Labels{"note": "pays late"}
	c, tenant := o.create(item), o.as("alpha", "member")
	expect(t, "the operator's label", (*c.Labels)["note"], "pays late")
	expect(t, "shown", fetch[openapi.Commitment](tenant, "/commitments/"+c.ID).Labels, nil)
	expect(t, "listed", fetch[openapi.CommitmentList](tenant, "/commitments").Items[0].Labels, nil)
}

func TestUsageReportCountsABookingWhileItRuns(t *testing.T) {
	a := newBookingApp(t, reservations.LeaveThem, []int64{128})
	booking, o := a.book(asked("alpha", "c8_m32", 4, 0, 1)).ID, operate(a.App)
	a.book(asked("beta", "c8_m32", 4, 5, 6))
	a.join("alpha", "c8_m32", booking)
	items := fetch[openapi.UsageReport](o, "/usage-report?"+o.over36Seconds()).Items
	expectList(t, "bookings", pluck(items, func(i openapi.UsageReportItem) string { return i.Booking }), booking)
	expect(t, "RAM", gibHours(items[0]), [4]float64{1.28, 0.32, 0.96, 0})
	expect(t, "cores", items[0].CommittedCoreHours, 0.32)

	o.Must(o.Cloud.SetDisabled("hv-1", true))
	o.Run(10 * time.Second)
	items = fetch[openapi.UsageReport](o, "/usage-report?"+o.over36Seconds()).Items
	expect(t, "RAM without the host", gibHours(items[0]), [4]float64{1.28, 0.32, 0.96, 0.96})
}

func TestUsageReportCountsDevicesOfPoolsAndBookings(t *testing.T) {
	a := newBookingApp(t, reservations.LeaveThem, []int64{128})
	a.Must(a.Cloud.AddCards("hv-1", 8, "VGPU", 1, "CUSTOM_A16"))
	a.Must(a.Cloud.AddFlavor(simcloud.Flavor{Name: "gpu", MemoryMB: 4096, VCPUs: 1, ExtraSpecs: map[string]string{"resources:VGPU": "1"}}))
	a.Run(time.Minute)
	o, course := operate(a.App), asked("beta", "gpu", 2, 0, 1)
	o.create(openapi.NewCommitment{Project: "alpha", Zone: "az-a", Flavor: "gpu", Count: 3})
	o.Boot("alpha", "gpu")
	course.Start = o.Clock.Now()
	a.join("beta", "gpu", a.book(course).ID)
	items := fetch[openapi.UsageReport](o, "/usage-report?"+o.over36Seconds()).Items
	expectList(t, "the pool's", items[0].Devices, openapi.DeviceHours{Class: "VGPU", CommittedHours: 0.03, UsedHours: 0.01, IdleHours: 0.02})
	expectList(t, "the booking's", items[1].Devices, openapi.DeviceHours{Class: "VGPU", CommittedHours: 0.02, UsedHours: 0.01, IdleHours: 0.01})
}

func TestReportNamesAGuaranteedCommitmentAfterItHasStartedOrEnded(t *testing.T) {
	o := newOperator(t, 256)
	for _, project := range []string{"alpha", "beta"} {
		item := asking(project, 64)
		item.ID, item.Start, item.Guaranteed = project, o.Clock.Now().Add(time.Minute), true
		o.create(item)
	}
	window := o.over36Seconds()
	expect(t, "the delete", o.call("DELETE", "/commitments/beta", nil).Code, 204)
	o.Run(30 * time.Second)
	var named []string
	for _, item := range fetch[openapi.UsageReport](o, "/usage-report?"+window).Items {
		named = append(named, pluck(item.Commitments, func(c openapi.BilledCommitment) string { return c.ID })...)
	}
	expectList(t, "the commitments", named, "alpha", "beta")
}
