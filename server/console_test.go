package server_test

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestConsoleIsServedWholeFromTheBinary(t *testing.T) {
	o := newOperator(t, 128)
	reference := regexp.MustCompile(`(?:from |href=|src=)"([^"]+)"`)
	o.Must(fs.WalkDir(os.DirFS("."), "console", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		url := strings.TrimSuffix("/"+name, "console/index.html")
		answer := o.Do("", "GET", url, nil)
		expect(t, url, answer.Code, http.StatusOK)
		expectWords(t, answer.Header().Get("Content-Type"), strings.Replace(path.Ext(name)[1:], "js", "javascript", 1))
		expectWords(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "trusted-types 'none'")
		for _, found := range reference.FindAllStringSubmatch(answer.Body.String(), -1) {
			expect(t, name+"'s "+found[1], o.Do("", "GET", path.Join(path.Dir(url), found[1]), nil).Code, http.StatusOK)
		}

		again := o.Request("", "GET", url, nil)
		again.Header.Set("If-None-Match", answer.Header().Get("ETag"))
		expect(t, url+" again", o.Send(again).Code, http.StatusNotModified)
		return nil
	}))
	for _, url := range []string{"/console/", "/console/views", "/console/none.js", "/console/../console.go"} {
		expect(t, url, o.Do("", "GET", url, nil).Code, http.StatusNotFound)
	}
}
