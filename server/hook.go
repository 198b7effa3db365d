package server

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strconv"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/slotkeeper/slotkeeper/internal/admin"
	"github.com/slotkeeper/slotkeeper/novaclient"
)

// mostPooledBytes covers a call with tens of thousands of hosts, and lets a freak's buffer go.
const mostPooledBytes = 4 << 20

var hookBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// checkHookSecret compares hashes, so that the time taken does not tell the secret's length.
func (s *server) checkHookSecret(c echo.Context) error {
	if s.HookSecret == "" {
		return nil
	}
	_, password, _ := c.Request().BasicAuth()
	if given := sha256.Sum256([]byte(password)); subtle.ConstantTimeCompare(given[:], s.hookSecret[:]) == 1 {
		return nil
	}
	c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Basic realm="slotkeeper"`)
	return admin.Errorf(http.StatusUnauthorized, "send the hook secret as the Basic password")
}

// hook answers Nova's scheduler. The body holds tokens and passwords, and must not be logged.
func (s *server) hook(c echo.Context) error {
	buffer := hookBuffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Cap() <= mostPooledBytes {
			buffer.Reset()
			hookBuffers.Put(buffer)
		}
	}()
	if err := readBody(c, buffer, novaclient.MaxRequestBytes); err != nil {
		return s.refuseCall(err)
	}
	hosts, err := s.Engine.Hook(ctxOf(c), buffer.Bytes())
	if bad, ok := errors.AsType[*novaclient.RequestError](err); ok {
		problem := admin.Invalid(bad.Field, "%s", bad.Problem)
		if bad.TooLarge {
			problem.Status = http.StatusRequestEntityTooLarge
		}
		return s.refuseCall(problem)
	} else if err != nil {
		return err
	}

	buffer.Reset()
	answer := novaclient.AppendAnswer(buffer.AvailableBuffer(), hosts)
	c.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(len(answer)))
	return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, answer)
}

// refuseCall logs the error, since Nova carries on without us and nobody else would notice.
func (s *server) refuseCall(err error) error {
	s.log.Warn("refused a malformed call to the hook", "error", err)
	return err
}
