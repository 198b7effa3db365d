package server_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/testkit/apptest"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

func (a *bookingApp) export() json.RawMessage {
	a.t.Helper()
	return apptest.Decode[json.RawMessage](a.t, a.Do(a.AdminToken(), http.MethodGet, "/api/v1/export", nil), http.StatusOK)
}

func (a *bookingApp) importBackup(document json.RawMessage, query string) openapi.ImportResult {
	a.t.Helper()
	return apptest.Decode[openapi.ImportResult](a.t, a.Do(a.AdminToken(), http.MethodPost, "/api/v1/import"+query, document), http.StatusOK)
}

func TestCancelledBookingIsRestoredWhereThereIsRoomNow(t *testing.T) {
	a := newBookingApp(t, reservations.Delete, []int64{128})
	id := a.book(weekly(asked("alpha", "c16_m64", 2, 1, 2), 2)).ID
	document := a.export()
	a.until(hour(3))
	expect(t, "what time alone has changed", a.importBackup(document, "").Newer, nil)
	a.call(http.MethodDelete, bookingsPath+"/"+id, nil, http.StatusNoContent)

	result := a.importBackup(document, "")
	newer := (*result.Newer)[0]
	expect(t, "written and unchanged", [2]int{result.Bookings, result.Unchanged}, [2]int{})
	wantText(t, newer.Kind+" "+newer.ID+" "+newer.Here+" "+newer.InBackup, "booking "+id+" cancelled at", "alpha: 2 servers of c16_m64")

	rival := a.book(asked("beta", "c16_m64", 1, 169, 170)).ID
	wantText(t, a.call(http.MethodPost, "/api/v1/import?restore="+id, document, http.StatusConflict).Detail, id, "has room for 1 of 2 servers")
	a.call(http.MethodDelete, bookingsPath+"/"+rival, nil, http.StatusNoContent)
	a.importBackup(document, "?dry_run=true&restore=*")
	expect(t, "after a dry run", a.show(id).State, openapi.BookingStateEnded)

	expect(t, "restored", a.importBackup(document, "?restore="+id).Bookings, 1)
	expect(t, "the state", a.show(id).State, openapi.BookingStateAccepted)
	expect(t, "unchanged in a further import", a.importBackup(document, "").Unchanged, 1)
	expectWords(t, operate(a.App).call("GET", "/audit-log", nil).Body.String(), "booking.restore")
	expect(t, "strangers that boot", len(a.Fill("gamma", "c16_m64")), 0)
	a.until(hour(169))
	a.join("alpha", "c16_m64", id)
	expect(t, "members", len(a.show(id).Members), 1)
	a.wantCleanAudit()
}

func TestRestoreTakesNoTimeFromMembers(t *testing.T) {
	a, id, _ := withMember(t, reservations.Delete)
	document := a.export()
	a.call(http.MethodPatch, bookingsPath+"/"+id, openapi.BookingUpdate{End: hour(5)}, http.StatusOK)
	for _, at := range []time.Time{hour(0.5), hour(2)} { // Before and after the end in the document.
		a.until(at)
		wantText(t, a.call(http.MethodPost, "/api/v1/import?restore=*", document, http.StatusConflict).Detail, "would take booked time")
	}
	a.wantWrites("")
	expect(t, "the end", a.show(id).End, hour(5))
}

func TestRestoreSavesTheMembersOfACancelledBooking(t *testing.T) {
	a, id, member := withMember(t, reservations.Delete)
	document := a.export()
	a.call(http.MethodPut, "/api/v1/booking-pause", nil, http.StatusNoContent)
	a.call(http.MethodDelete, bookingsPath+"/"+id+"?end_servers=true", nil, http.StatusNoContent)
	a.Run(5 * time.Second)
	a.importBackup(document, "?restore="+id)
	a.call(http.MethodDelete, "/api/v1/booking-pause", nil, http.StatusNoContent)
	a.Run(15 * time.Second)
	a.wantWrites("")
	a.wantCleanAudit()
	a.until(hour(1))
	a.wantWrites("forceDelete", member)
}

func TestImportCountsACommitmentThatOnlyGainsLabels(t *testing.T) {
	first, second := newBookingApp(t, "", []int64{128}), newBookingApp(t, "", []int64{128})
	id := operate(first.App).create(asking("alpha", 64)).ID
	second.importBackup(first.export(), "")
	first.call(http.MethodPatch, "/api/v1/commitments/"+id, openapi.CommitmentUpdate{Labels: &openapi.Labels{"ticket": "7"}}, http.StatusOK)
	result := second.importBackup(first.export(), "")
	expect(t, "written and unchanged", [2]int{result.Commitments, result.Unchanged}, [2]int{1, 0})
	expect(t, "the label", (*fetch[openapi.Commitment](operate(second.App), "/commitments/"+id).Labels)["ticket"], "7")
}
