package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"github.com/slotkeeper/slotkeeper/internal/admin"
)

// The limits of a body under /api/v1.
const (
	maxBodyBytes  = 64 << 10
	maxBatchBytes = 4 << 20
)

// checkParameters holds a request to the specification. An unknown parameter is refused,
// because a misspelt dry_run would otherwise be a real run.
func (o *operation) checkParameters(c echo.Context) error {
	query, err := url.ParseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return admin.Invalid("query", "is malformed")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		parameter := o.parameters.GetByInAndName(openapi3.ParameterInQuery, name)
		switch {
		case parameter == nil:
			return admin.Invalid(fmt.Sprintf("%.64s", name), "is not a parameter of this operation")
		case len(query[name]) > 1:
			return admin.Invalid(name, "is given more than once")
		}
		if err := checkParameter(parameter, query.Get(name)); err != nil {
			return err
		}
	}
	for _, name := range c.ParamNames() {
		value := c.Param(name)
		if plain, err := url.PathUnescape(value); err == nil && c.Request().URL.RawPath != "" {
			value = plain
		}
		if parameter := o.parameters.GetByInAndName(openapi3.ParameterInPath, name); parameter != nil {
			if err := checkParameter(parameter, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkParameter(p *openapi3.Parameter, text string) error {
	schema := p.Schema.Value
	var value any = text
	switch {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return admin.Invalid(p.Name, "must be UTF-8, without control characters")
	case schema.Type.Is(openapi3.TypeBoolean):
		flag, err := strconv.ParseBool(text)
		if err != nil {
			return admin.Invalid(p.Name, "must be true or false")
		}
		value = flag
	case schema.Type.Is(openapi3.TypeInteger):
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return admin.Invalid(p.Name, "must be a whole number below 2^31")
		}
		value = float64(n)
	}
	return checkValue(schema, value, p.Name)
}

// checkTime also keeps out years that cannot be written again in RFC 3339, once in UTC.
var checkTime = openapi3.WithStringFormatValidator("date-time", openapi3.NewCallbackValidator(func(text string) error {
	if t, err := time.Parse(time.RFC3339, text); err != nil || t.UTC().Year() < 1970 || t.UTC().Year() > 9999 {
		return errBadTime
	}
	return nil
}))

var errBadTime = errors.New("must be a time such as 2030-01-31T12:00:00Z, between the years 1970 and 9999")

// checkValue never quotes the value, which may be a password.
func checkValue(schema *openapi3.Schema, value any, name string) error {
	err := schema.VisitJSON(value, checkTime)
	if err == nil {
		return nil
	}
	fault, ok := errors.AsType[*openapi3.SchemaError](err)
	if !ok {
		return admin.Invalid(name, "is not valid")
	}
	reason := fault.Reason
	switch {
	case fault.SchemaField == "required":
		reason = "is missing"
	case fault.SchemaField == "format" && fault.Schema.Format == "date-time":
		reason = errBadTime.Error()
	}
	path := fault.JSONPointer()
	if len(path) > 1 && path[0] == "items" {
		if index, err := strconv.Atoi(path[1]); err == nil {
			return admin.InItem(index, admin.Invalid(fieldName(path[2:]), "%s", reason))
		}
	}
	return admin.Invalid(cmp.Or(fieldName(path), name), "%s", reason)
}

// fieldName spells a path as in hosts[2].name.
func fieldName(path []string) string {
	var name strings.Builder
	for _, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			name.WriteString("[" + step + "]")
		} else {
			name.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

func bind[T any](c echo.Context) (T, error) { return bindUpTo[T](c, maxBodyBytes) }

// bindUpTo reads a body and holds it to the operation's schema.
func bindUpTo[T any](c echo.Context, limit int64) (result T, err error) {
	body, err := readJSON(c, limit)
	if err != nil {
		return result, err
	}
	return decodeAs[T](c.Get(operationKey).(*operation).body, body)
}

func decodeAs[T any](schema *openapi3.Schema, body []byte) (result T, err error) {
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return result, admin.Invalid("body", "is not valid JSON, at byte %d", syntax.Offset)
		}
		return result, admin.Invalid("body", "has a number that is out of range")
	}
	if err := checkValue(schema, value, "body"); err != nil {
		return result, err
	}
	dropUnknown(schema, value)
	if body, err = json.Marshal(value); err == nil {
		err = json.Unmarshal(body, &result)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return result, admin.Invalid(mistyped.Field, "is out of range")
	}
	return result, err
}

// dropUnknown removes what the schema has not checked. Go would read "Amount" as "amount".
func dropUnknown(schema *openapi3.Schema, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if property := schema.Properties[name]; property != nil {
				dropUnknown(property.Value, member)
			} else {
				delete(value, name)
			}
		}
	case []any:
		for _, item := range value {
			dropUnknown(schema.Items.Value, item)
		}
	}
}

func readJSON(c echo.Context, limit int64) ([]byte, error) {
	if given := c.Request().Header.Get(echo.HeaderContentType); given != "" {
		if kind, _, _ := mime.ParseMediaType(given); kind != echo.MIMEApplicationJSON && !strings.HasSuffix(kind, "+json") {
			return nil, admin.Errorf(http.StatusUnsupportedMediaType, "send the body with Content-Type: application/json")
		}
	}
	return readText(c, limit)
}

// readText refuses what is not UTF-8, which the JSON decoder would turn into other text unasked.
func readText(c echo.Context, limit int64) ([]byte, error) {
	var body bytes.Buffer
	if err := readBody(c, &body, limit); err != nil {
		return nil, err
	}
	if !utf8.Valid(body.Bytes()) {
		return nil, admin.Invalid("body", "is not UTF-8")
	}
	return body.Bytes(), nil
}

// readBody refuses a body past the limit, without reading it if its length is declared.
func readBody(c echo.Context, into *bytes.Buffer, limit int64) error {
	r := c.Request()
	if r.ContentLength > limit {
		return tooLarge(limit)
	}
	_, err := into.ReadFrom(http.MaxBytesReader(c.Response().Writer, r.Body, limit))
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return tooLarge(limit)
	} else if err != nil {
		return admin.Invalid("body", "could not be read to its end")
	}
	return nil
}

func tooLarge(limit int64) error {
	err := admin.Invalid("body", "is larger than %d KiB", limit>>10)
	err.Status = http.StatusRequestEntityTooLarge
	return err
}
