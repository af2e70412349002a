package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodectl/nodectl/internal/plan"
)

const (
	redrawEvery = 100 * time.Millisecond
	reportEvery = 10 * time.Second
	// keepLineAfter is how long a phase must take for its line to stay on a terminal.
	keepLineAfter = time.Second
	eraseLine     = "\r\x1b[K"
)

// Progress shows the current phase: as one live line on a terminal, and as plain lines elsewhere.
// Whatever else goes to the same stream must be written through it.
type Progress struct {
	to    io.Writer
	style Style
	live  bool

	mu           sync.Mutex
	title        string
	began        time.Time
	total, ended int
	failed       int
	working      map[string]time.Time
	// awaited says what the work on a subject waits for.
	awaited map[string]string
	drawn   bool
	timer   *time.Timer
}

// NewProgress returns a Progress that writes to a stream. Set live for a terminal.
func NewProgress(to io.Writer, style Style, live bool) *Progress {
	return &Progress{to: to, style: style, live: live}
}

// Begin starts a phase with a total number of subjects.
func (p *Progress) Begin(title string, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.title, p.began, p.total, p.ended, p.failed, p.working = title, time.Now(), total, 0, 0, map[string]time.Time{}
	p.awaited = map[string]string{}
	p.schedule()
}

func (p *Progress) schedule() {
	interval := reportEvery
	if p.live {
		interval = redrawEvery
	}
	began := p.began
	p.timer = time.AfterFunc(interval, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.title != "" && p.began.Equal(began) {
			p.draw()
			p.schedule()
		}
	})
}

// Working notes that work on a subject has started.
func (p *Progress) Working(subject string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.working[subject] = time.Now()
}

// Waiting notes what the work on a subject waits for now.
func (p *Progress) Waiting(subject, what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaited[subject] = what
}

// Finished notes that work on a subject has ended.
func (p *Progress) Finished(subject string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.working, subject)
	if p.ended++; err != nil {
		p.failed++
	}
}

// End closes the phase.
func (p *Progress) End() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer.Stop()
	p.erase()
	if !p.live || time.Since(p.began) >= keepLineAfter {
		p.print(p.style.paint(dim, p.counts()) + "\n")
	}
	p.title = ""
}

func (p *Progress) counts() string {
	text := fmt.Sprintf("%s: %d/%d", p.title, p.ended-p.failed, p.total)
	if p.failed > 0 {
		text += fmt.Sprintf(", %d failed", p.failed)
	}
	return fmt.Sprintf("%s, %.1fs", text, time.Since(p.began).Seconds())
}

func (p *Progress) draw() {
	line := p.counts()
	if len(p.working) > 0 {
		slowest := slices.SortedFunc(maps.Keys(p.working), func(a, b string) int { return p.working[a].Compare(p.working[b]) })
		for i, subject := range slowest {
			if what := p.awaited[subject]; what != "" {
				slowest[i] += " (" + what + ")"
			}
		}
		line += ", waiting for " + Clean(plan.Some(slowest, 2))
	}
	if !p.live {
		p.print(line + "\n")
		return
	}
	// A line that wrapped couldn't be erased.
	if runes := []rune(line); p.style.Width > 0 && len(runes) >= p.style.Width {
		line = strings.TrimSpace(string(runes[:p.style.Width-1]))
	}
	p.print(eraseLine + line)
	p.drawn = true
}

func (p *Progress) erase() {
	if p.drawn {
		p.print(eraseLine)
		p.drawn = false
	}
}

func (p *Progress) print(text string) {
	_, _ = io.WriteString(p.to, text) // Progress that can't be shown is no reason to stop.
}

// Write puts text above the live line.
func (p *Progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return p.to.Write(text)
}

// Suspend gives the stream to a prompt.
func (p *Progress) Suspend(prompt func(to io.Writer)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	prompt(p.to)
}
