package demo

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/slotkeeper/slotkeeper/internal/app/config"
	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/novaclient"
	"github.com/slotkeeper/slotkeeper/openapi"
)

// begin runs a command until it has printed a line that has the last words, and returns all that it has printed.
func begin(t *testing.T, last string, run func(context.Context, io.Writer, *slog.Logger) error) (printed string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, writer, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
		_ = writer.Close()
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if printed += lines.Text() + "\n"; strings.Contains(lines.Text(), last) {
			return printed, stop
		}
	}
	t.Fatalf("it ended after:\n%s", printed)
	return "", nil
}

func beginDemo(t *testing.T, o Options) (printed, url string, stop func()) {
	t.Helper()
	printed, stop = begin(t, "Ctrl-C", func(ctx context.Context, out io.Writer, log *slog.Logger) error {
		o.Listen, o.Out, o.Logger = "127.0.0.1:0", out, log
		return Run(ctx, o)
	})
	return printed, strings.TrimSuffix(wordAfter(printed, "Console:"), "/"), stop
}

func wordAfter(text, marker string) string {
	_, rest, _ := strings.Cut(text, marker)
	return strings.Fields(rest)[0]
}

func get[T any](t *testing.T, url string) (answer T) {
	t.Helper()
	resp, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: status %d, %v", url, resp.StatusCode, err)
	}
	return answer
}

func TestTheStory(t *testing.T) {
	t.Parallel()
	printed, url, _ := beginDemo(t, Options{Story: true, Traffic: 2})
	for _, want := range []string{
		"keeps 32 slots of 64 GiB on 5 hosts", "boots 192 servers of 64 GiB. Only 2 TiB are left", "Nova offers 5 hosts, Slotkeeper allows 0",
		"alpha boots 32 servers",
	} {
		if !strings.Contains(printed, want) {
			t.Errorf("the story lacks %q:\n%s", want, printed)
		}
	}
	if explained := get[json.RawMessage](t, url+"/api/v1/explain/"+wordAfter(printed, "--url "+url)); !strings.Contains(string(explained), "no_commitment") {
		t.Errorf("the refusal is explained as %s", explained)
	}
	for id, hasItsTerms := range map[string]func(openapi.Commitment) bool{
		"gpus":   func(c openapi.Commitment) bool { return c.Exact && c.MaxPerHost == 3 && c.Devices != nil },
		"capped": func(c openapi.Commitment) bool { return c.Cap != nil },
		"shared": func(c openapi.Commitment) bool { return c.SharedWith != nil },
	} {
		c := get[openapi.Commitment](t, url+"/api/v1/commitments/"+id)
		if !hasItsTerms(c) || c.Used == 0 || c.State != openapi.CommitmentStateAccepted || !strings.Contains(printed, `Commitment "`+id) {
			t.Errorf("commitment %s is %+v, after:\n%s", id, c, printed)
		}
	}
}

func TestTheStoryIsTheSameOnTheStoreOfAnEarlierRun(t *testing.T) {
	t.Parallel()
	redis := miniredis.RunT(t)
	for range 2 {
		printed, _, stop := beginDemo(t, Options{RedisURL: config.Secret("redis://" + redis.Addr()), Story: true})
		if !strings.Contains(printed, "keeps 32 slots") || !strings.Contains(printed, "alpha boots 32 servers") || strings.Count(printed, "Commitment ") != 3 {
			t.Errorf("the story went:\n%s", printed)
		}
		stop()
	}
}

func TestSlotsAreThereWhenReadyAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	redis := miniredis.RunT(t)
	for range 2 {
		_, url, stop := beginDemo(t, Options{RedisURL: config.Secret("redis://" + redis.Addr()), Size: Size{Hosts: 4, Slots: 60, Fill: 100}})
		slots := map[string]int64{}
		for _, pool := range get[openapi.PoolList](t, url+"/api/v1/pools").Items {
			slots[pool.Project] = pool.Reserved.RAM / (slotGiB << 10)
		}
		if want := map[string]int64{"project-00001": 50, "project-00002": 10}; !reflect.DeepEqual(slots, want) {
			t.Errorf("slots = %v, want %v", slots, want)
		}
		stop()
	}
	for _, key := range redis.Keys() {
		if !strings.HasPrefix(key, "slotkeeper:{demo") {
			t.Errorf("key %s is outside the demo's region", key)
		}
	}
}

func TestServersLeaveRoomForTheSlots(t *testing.T) {
	for _, c := range []struct {
		size             Size
		servers, usedGiB int // Zero if not fixed.
	}{
		{Size{Hosts: 7, Slots: 70, Servers: 143}, 143, 0},
		{Size{Hosts: 3, Slots: 95, Servers: 4}, 4, 64},
		{Size{Hosts: 3, Slots: 10, Servers: 344}, 344, 344 * 16},
		{Size{Hosts: 4, Slots: 16, Servers: 5, Fill: 75}, 0, 3*2048 - 16*64},
	} {
		w, err := NewWorld(c.size)
		if err != nil {
			t.Fatal(err)
		}
		room, usedGiB := 0, 0
		for _, h := range w.Cloud.Hosts() {
			room, usedGiB = room+int(h.Free().MemoryMB>>10)/slotGiB, usedGiB+int(h.Used.MemoryMB>>10)
		}
		servers := w.Cloud.Servers()
		if room < c.size.Slots || c.servers != 0 && len(servers) != c.servers || c.usedGiB != 0 && usedGiB != c.usedGiB {
			t.Errorf("%+v: %d servers of %d GiB, and room for %d slots", c.size, len(servers), usedGiB, room)
		}
		if again, _ := NewWorld(c.size); !reflect.DeepEqual(again.Cloud.Servers(), servers) || !reflect.DeepEqual(again.Limes.Commitments(), w.Limes.Commitments()) {
			t.Errorf("%+v: a second world differs", c.size)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	const here = "127.0.0.1:0"
	for want, o := range map[string]Options{
		"loopback":                     {Listen: ":0"},
		"--hosts":                      {Listen: here},
		"--slots must be from 0 to 64": {Listen: here, Size: Size{Hosts: 2, Slots: 65}},
		"--servers":                    {Listen: here, Size: Size{Hosts: 1, Slots: 32, Servers: 1}},
		"--fill":                       {Listen: here, Size: Size{Hosts: 1, Fill: 101}},
		"--traffic":                    {Listen: here, Size: Size{Hosts: 1}, Traffic: -1},
	} {
		if err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Run = %v, want an error with %q", err, want)
		}
	}
}

func TestTheSimulatorServesAndCounts(t *testing.T) {
	printed, _ := begin(t, "OS_AUTH_URL", func(ctx context.Context, out io.Writer, log *slog.Logger) error {
		return Simulate(ctx, Simulation{Listen: "127.0.0.1:0", Size: Size{Hosts: 1}, Out: out, Logger: log})
	})
	url := wordAfter(printed, "OS_AUTH_URL=")
	credentials := novaclient.PasswordCredentials(url, wordAfter(printed, "OS_USERNAME="), wordAfter(printed, "OS_PASSWORD="), wordAfter(printed, "OS_PROJECT_NAME="))
	if flavors, err := novaclient.New(credentials, novaclient.Options{}).Flavors(t.Context()); len(flavors) != 4 {
		t.Fatalf("flavors = %v, %v", flavors, err)
	}
	c := get[Counters](t, strings.TrimSuffix(url, simcloud.IdentityPath)+"/counters")
	if c.Requests[simcloud.Nova] == 0 || c.Requests[simcloud.Placement] != 0 {
		t.Errorf("counters = %+v", c)
	}
}
