package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/term"
)

const (
	progressTick = 500 * time.Millisecond
	eraseLine    = "\r\x1b[K"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// progress is one line on a terminal that says what a slow command is doing.
// Quick commands end before its first tick and never show it.
type progress struct {
	clock   clockwork.Clock
	to      io.Writer
	enabled bool

	mu      sync.Mutex
	text    string
	visible bool
	paused  bool // Output has begun, and may stand in the middle of a line.
}

// start shows the line until stop is called.
func (p *progress) start(ctx context.Context) (stop func()) {
	if !p.enabled {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	began, ticker := p.clock.Now(), p.clock.NewTicker(progressTick)
	var running sync.WaitGroup
	running.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.Chan():
				p.draw(p.clock.Since(began))
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
		p.pause()
	}
}

func (p *progress) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text, p.paused = text, false
}

func (p *progress) draw(elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.paused {
		fmt.Fprintf(p.to, "%s%s... %s", eraseLine, cmp.Or(p.text, "Waiting for the service"), elapsed.Truncate(time.Second))
		p.visible = true
	}
}

// pause takes the line away until the next say.
func (p *progress) pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.visible {
		fmt.Fprint(p.to, eraseLine)
	}
	p.visible, p.paused = false, true
}

// around returns a writer whose text never mixes with the line.
func (p *progress) around(w io.Writer) io.Writer { return pausing{p, w} }

type pausing struct {
	progress *progress
	to       io.Writer
}

func (w pausing) Write(text []byte) (int, error) {
	w.progress.pause()
	return w.to.Write(text)
}
