package report

import (
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

// ownManager is the field manager of all that davit and kapp write.
const ownManager = "kapp"

// marks attaches values to paths. A mark holds for everything below its path.
type marks[T any] struct {
	values   []T
	children map[any]*marks[T]
}

func (m *marks[T]) add(path pipeline.Path, value T) {
	for _, part := range path {
		if m.children == nil {
			m.children = map[any]*marks[T]{}
		}
		if m.children[part] == nil {
			m.children[part] = &marks[T]{}
		}
		m = m.children[part]
	}
	m.values = append(m.values, value)
}

// at returns the values of the nearest mark at or above path.
func (m *marks[T]) at(path pipeline.Path) []T {
	nearest := m.values
	for _, part := range path {
		if m = m.children[part]; m == nil {
			break
		}
		if len(m.values) > 0 {
			nearest = m.values
		}
	}
	return nearest
}

// within is like at, and adds the values of the marks below path, in no order.
func (m *marks[T]) within(path pipeline.Path) []T {
	found := slices.Clone(m.at(path))
	for _, part := range path {
		if m = m.children[part]; m == nil {
			return found
		}
	}
	for _, child := range m.children {
		found = append(found, child.within(nil)...)
	}
	return found
}

// blame knows who is behind each side of a change's diff.
type blame struct {
	// managers and removers are at paths into Before, setters into After.
	managers          marks[string]
	removers, setters marks[pipeline.Origin]
	// rewritten tells whether a setter found a value there already.
	rewritten marks[bool]
	// maker is the stage that made the whole object, if no file has it.
	maker pipeline.Origin
}

func newBlame(change *pipeline.Change) *blame {
	b := &blame{}
	if change.After == nil {
		return b
	}
	if change.Live != nil && change.Before != nil {
		b.managers = otherManagers(change.Live, change.Before)
	}
	if change.Desired == nil {
		return b
	}
	// Every new object gets labels and marks; saying so each time would be noise.
	isNews := func(origin pipeline.Origin) bool {
		return origin.Name != "" && (origin.Kind != pipeline.FromBuiltin || change.Before != nil)
	}
	if !slices.ContainsFunc(change.Desired.Stages(), isNews) {
		return b
	}
	states := change.Desired.History(nil)
	for i, state := range states {
		switch {
		case !isNews(state.Origin):
		case i == 0:
			b.maker = state.Origin
		default:
			b.addStage(state.Origin, states[i-1].Value, state.Value, change)
		}
	}
	return b
}

func (b *blame) addStage(stage pipeline.Origin, given, returned any, change *pipeline.Change) {
	toBefore, toAfter := newFollower(nil, change.Before), newFollower(nil, change.After)
	toBefore.from, toAfter.from = given, returned
	for _, edit := range pipeline.Differences(given, returned) {
		if !edit.Removed {
			if path, ok := toAfter.follow(edit.Path); ok {
				b.setters.add(path, stage)
				b.rewritten.add(path, !edit.Added)
			}
		} else if change.Before != nil {
			if path, ok := toBefore.follow(edit.Path); ok {
				b.removers.add(path, stage)
			}
		}
	}
}

// otherManagers marks, at paths into shown, who wrote live besides the deploy tool.
func otherManagers(live, shown *pipeline.Object) marks[string] {
	var found marks[string]
	toShown := newFollower(live, shown)
	for _, manager := range live.Managers() {
		if manager.Name == ownManager || manager.Subresource == "status" {
			continue
		}
		for _, path := range manager.Paths() {
			if path, ok := toShown.follow(path); ok {
				found.add(path, manager.Name)
			}
		}
	}
	return found
}

// ofOld says who is behind a value that goes away, or returns "".
func (b *blame) ofOld(path pipeline.Path) string {
	if managers := b.managers.at(path); len(managers) > 0 {
		return "set in the cluster by " + strings.Join(managers, " and ")
	}
	if stage, ok := last(b.removers.at(path)); ok {
		return "removed by " + originText(stage)
	}
	return ""
}

// ofNew says who is behind a new value, or returns "" if the manifest is.
func (b *blame) ofNew(path pipeline.Path) string {
	stage, ok := last(b.setters.at(path))
	if !ok {
		return ""
	}
	if rewritten, _ := last(b.rewritten.at(path)); rewritten {
		return "rewritten by " + originText(stage)
	}
	return "set by " + originText(stage)
}

func last[T any](values []T) (value T, ok bool) {
	if len(values) == 0 {
		return value, false
	}
	return values[len(values)-1], true
}

// originText names an origin, and a plugin always as one.
func originText(origin pipeline.Origin) string {
	if origin.Kind == pipeline.FromPlugin && !strings.HasPrefix(origin.Name, "plugin ") {
		origin.Name = "plugin " + origin.Name
	}
	return origin.String()
}
