package server

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/labstack/echo/v4"
)

//go:embed console
var consoleFiles embed.FS

const consolePage = "/console/index.html"

// consolePolicy allows the console's own files and the API. Trusted Types with no policy
// make the browser refuse innerHTML and its kin, so a user's text cannot become markup.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// consoleTypes does not ask the system's table, since a wrong type there would stop the modules from loading.
var consoleTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// mountConsole serves the console's files to anyone. They hold no data: that comes from the admin API.
func (s *server) mountConsole() error {
	files := map[string]echo.HandlerFunc{}
	err := fs.WalkDir(consoleFiles, "console", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := consoleFiles.ReadFile(name)
		files["/"+name] = consoleFile(consoleTypes[path.Ext(name)], content)
		return err
	})
	s.open("/", files[consolePage])
	delete(files, consolePage) // Its links are relative to the root.
	s.open("/console/*", func(c echo.Context) error {
		if serve := files[c.Request().URL.Path]; serve != nil {
			return serve(c)
		}
		return echo.ErrNotFound
	})
	return err
}

func consoleFile(contentType string, content []byte) echo.HandlerFunc {
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(content))
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderContentType, contentType)
		header.Set(echo.HeaderContentSecurityPolicy, consolePolicy)
		header.Set(echo.HeaderReferrerPolicy, "no-referrer")
		// The browser asks each time, so that it never mixes the modules of two releases.
		header.Set(echo.HeaderCacheControl, "no-cache")
		header.Set("ETag", etag)
		http.ServeContent(c.Response(), c.Request(), "", time.Time{}, bytes.NewReader(content))
		return nil
	}
}
