package admin

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/slotkeeper/slotkeeper/openapi"
)

// Error is a failure that the caller is told about in full.
type Error openapi.Problem

func (e *Error) Error() string { return e.Detail }

// Errorf returns an error with an HTTP status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Invalid returns the error for bad input in a field.
func Invalid(field, format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, format, args...).at(field)
}

func conflict(format string, args ...any) *Error { return Errorf(http.StatusConflict, format, args...) }

func notFound(kind, name string) *Error {
	return Errorf(http.StatusNotFound, "there is no %s %.80q", kind, name)
}

func (e *Error) at(field string) *Error {
	if e.Field = field; field != "" {
		e.Detail = field + ": " + e.Detail
	}
	return e
}

// InItem blames an error on one item of a batch.
func InItem(index int, e *Error) *Error {
	blamed := *e
	blamed.Index, blamed.Detail = &index, strings.TrimPrefix(e.Detail, e.Field+": ")
	return blamed.at(strings.TrimSuffix(fmt.Sprintf("items[%d].%s", index, e.Field), "."))
}
