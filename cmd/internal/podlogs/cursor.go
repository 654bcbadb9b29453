package podlogs

import (
	"maps"
	"strings"
	"time"

	"davit.dev/davit/engine"
)

// A cursor knows how far a log was read. The server can resume only at a whole
// second, so it remembers the lines of the last one.
type cursor struct {
	// first is the time of the first line, and second that of the latest, rounded down.
	first, second time.Time
	lines         map[string]int

	// The present stream repeats the lines before from, and those in repeats.
	from    time.Time
	repeats map[string]int
}

// resume returns the options for the next stream, given those for the first.
func (c *cursor) resume(start engine.LogOptions) engine.LogOptions {
	c.repeats = maps.Clone(c.lines)
	if c.first.IsZero() {
		start.Timestamps = true
		return start
	}
	if c.from = c.second; c.first.After(c.from) {
		c.from = c.first // what came before was not asked for
	}
	return engine.LogOptions{Timestamps: true, Since: c.second}
}

// take returns a line without its timestamp, and whether it has not been seen before.
func (c *cursor) take(line string) (text string, isNew bool) {
	stamp, text, _ := strings.Cut(line, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	switch {
	case c.repeats[line] > 0:
		c.repeats[line]--
		return "", false
	case err != nil: // the kubelet's own words
		text = line
	case at.Before(c.from):
		return "", false
	case at.Truncate(time.Second).After(c.second):
		c.second, c.lines = at.Truncate(time.Second), nil
	}
	if c.first.IsZero() {
		c.first = at
	}
	if c.lines == nil {
		c.lines = map[string]int{}
	}
	c.lines[line]++
	return text, true
}
