package revision

import (
	"errors"
	"fmt"
	"slices"
)

// History is an app's revisions, oldest first.
type History []Header

// ErrNone means that an app has no revision.
var ErrNone = errors.New("it has no revision yet: davit stores one with each deploy that changes something, if it may create Secrets")

const noRevisionLeft = "left no revision (a deploy by kapp, one that was killed, or a partial delete)"

// Find returns the revision with that number.
func (h History) Find(number int) (Header, error) {
	if len(h) == 0 {
		return Header{}, ErrNone
	}
	at := slices.IndexFunc(h, func(header Header) bool { return header.Number == number })
	if at < 0 {
		return Header{}, fmt.Errorf("it has no revision %d: the oldest is %d and the newest %d", number, h[0].Number, h[len(h)-1].Number)
	}
	return h[at], nil
}

// Current returns the revision that describes the whole app as it was last
// deployed, given the last change in its record.
func (h History) Current(lastChange string) (Header, error) {
	newest, err := h.newest(lastChange)
	if err != nil {
		return Header{}, err
	}
	return newest, newest.CheckWhole()
}

func (h History) newest(lastChange string) (Header, error) {
	if len(h) == 0 {
		return Header{}, ErrNone
	}
	newest := h[len(h)-1]
	if newest.Change != lastChange {
		return Header{}, fmt.Errorf("it has changed since revision %d by something that %s", newest.Number, noRevisionLeft)
	}
	return newest, nil
}

// CheckWhole returns an error for a revision that lacks some of the app's
// objects: deploying it would prune them.
func (h Header) CheckWhole() error {
	if h.Whole {
		return nil
	}
	return fmt.Errorf("revision %d holds only a part of the app: it was a partial deploy with no whole revision before it", h.Number)
}

// Previous returns the last successful revision before the newest. It never
// reaches across a deploy that left no revision, whose work would be undone unseen.
func (h History) Previous(lastChange string) (Header, error) {
	newest, err := h.newest(lastChange)
	switch {
	case err != nil:
		return Header{}, err
	case newest.AfterGap:
		return Header{}, fmt.Errorf("before revision %d it was changed by something that %s", newest.Number, noRevisionLeft)
	case newest.Previous == 0:
		return Header{}, fmt.Errorf("it has no successful revision before revision %d", newest.Number)
	}
	previous, err := h.Find(newest.Previous)
	if err != nil {
		return Header{}, err
	}
	return previous, previous.CheckWhole()
}

// Link sets the Previous and AfterGap of next, a deploy that replaces lastChange,
// which is empty for a new app. It returns the revision that next directly follows, if any.
func (h History) Link(next *Header, lastChange string) (before Header, ok bool) {
	before, err := h.newest(lastChange)
	switch {
	case err != nil:
		next.AfterGap = lastChange != ""
	case before.Succeeded:
		next.Previous = before.Number
	default:
		next.Previous, next.AfterGap = before.Previous, before.AfterGap
	}
	return before, err == nil
}

// kept returns the numbers of count revisions to keep. The last successful one
// outlives any run of failures, since it is the way back from them.
func (h History) kept(count int) map[int]bool {
	keep := map[int]bool{}
	for _, header := range slices.Backward(h) {
		if header.Succeeded && header.Whole && len(keep) == 0 {
			keep[header.Number] = true
		}
	}
	keep[h[len(h)-1].Number] = true
	if previous := h[len(h)-1].Previous; previous != 0 && len(keep) < count {
		keep[previous] = true
	}
	for _, header := range slices.Backward(h) {
		if len(keep) < count {
			keep[header.Number] = true
		}
	}
	return keep
}
