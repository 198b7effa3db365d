package app

import "runtime/debug"

// version is for builds from a tree without Git history, to set with -ldflags -X.
var version string

// Version returns the release, which Go takes from the module's tag or commit.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
