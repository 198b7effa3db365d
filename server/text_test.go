package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
)

func TestWhatIsNotTextIsRefusedAndChangesNothing(t *testing.T) {
	o := newOperator(t, 128)
	before := o.revision()
	for _, bad := range []string{"a%ff", "a%00b", "a%0Ab"} {
		for _, route := range o.Handler.(*echo.Echo).Routes() {
			if path := pathParameter.ReplaceAllString(route.Path, bad); strings.Contains(route.Path, ":") {
				expect(t, route.Method+" "+path, o.Do(o.token, route.Method, path, `{"reason": "r", "amount": 1, "allAZs": [], "resources": {}}`).Code, 400)
			}
		}
		for _, path := range []string{"/commitments", "/pools", "/usage", "/decisions", "/audit-log", "/fit"} {
			o.refuses(o.call(http.MethodGet, path+"?project="+bad, nil), 400, "project", "UTF-8")
		}
	}
	o.refuses(o.call(http.MethodPut, "/hosts/hv-1/cordon", "{\"reason\": \"L\xfcfter\"}"), 400, "body", "UTF-8")
	expect(t, "revision", o.revision(), before)
	expectList(t, "audit log", o.actions())
}
