package sdk

import (
	"fmt"
	"reflect"
	"testing"
)

func TestEdits(t *testing.T) {
	const start = `{"a":{"n":1.50},"list":["x","y"],"nothing":null,"s":"\u0041"}`
	for _, test := range []struct {
		edit func(*Object)
		want string // the object, or the error
	}{
		{func(o *Object) { o.At("a", "b", "c.d").Set(true) }, `{"a":{"n":1.50,"b":{"c.d":true}},"list":["x","y"],"nothing":null,"s":"\u0041"}`},
		{func(o *Object) { o.At("nothing", "k\n").Append("é") }, `{"a":{"n":1.50},"list":["x","y"],"nothing":{"k\n":["é"]},"s":"\u0041"}`},
		{func(o *Object) { o.At("list", 0).Delete(); o.At("nothing").Delete() }, `{"a":{"n":1.50},"list":["y"],"s":"\u0041"}`},
		{func(o *Object) { o.At("s").Set(o.At("a")); o.At("a", "n").Delete() }, `{"a":{},"list":["x","y"],"nothing":null,"s":{"n":1.50}}`},
		{func(o *Object) { o.Copy().At("a").Delete(); o.At("absent", 3).Delete(); o.At("list", 1).Set("y") }, start},
		{func(o *Object) { o.At("list", 2).Set(1) }, "set list[2]: list has no element 2"},
		{func(o *Object) { o.At("new", "list", 0, "k").Set(1) }, "set new.list[0].k: new.list has no element 0"},
		{func(o *Object) { o.At("s", "k").Set(1) }, "set s.k: s is not a map"},
		{func(o *Object) { o.At("a").Append(1) }, "append to a: it is not a list"},
		{func(o *Object) { o.At().Set(1) }, "set the object: an object must be a map"},
		{func(o *Object) { o.At("a").Set(func() {}) }, "set a: json: unsupported type: func()"},
	} {
		o := MustParse(start)
		test.edit(o)
		got := o.String()
		if (len(o.edits) > 0) != (got != start) {
			t.Errorf("recorded %v for %s", o.edits, got)
		}
		if o.Err() != nil {
			got = o.Err().Error()
		}
		if got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestFieldIsAPlaceAndNotAValue(t *testing.T) {
	o := MustParse(`{"list":["a","b"],"map":{"k":1},"s":"x"}`)
	first, third, k, s := o.At("list", 0), o.At("list", 2), o.At("map", "k"), o.At("s")
	for _, step := range []struct {
		edit func()
		want string
	}{
		{func() { o.At("s").Set("y") }, "[a  1 y]"},
		{func() { o.At("map").Set(map[string]int{"k": 2}) }, "[a  2 y]"},
		{func() { o.At("list").Append("c") }, "[a c 2 y]"},
		{func() { first.Delete() }, "[b  2 y]"},
		{func() { o.At("d").Set(1); o.At("e").Set(1); s.Set("z") }, "[b  2 z]"},
		{func() { o.At().Set(map[string]int{"s": 0}) }, "[   0]"},
	} {
		first, third, k, s = first.At(), third.At(), k.At(), s.At()
		step.edit()
		if got := fmt.Sprint([]Field{first, third, k, s}); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
}

func TestMissingFieldsReadAsZero(t *testing.T) {
	o := MustParse(`{"s":"x","n":null}`)
	for _, f := range []Field{{}, (*Object)(nil).At("a"), o.At("n"), o.At("s", "k"), o.At(0), o.At(1.5)} {
		if got := fmt.Sprint(f.Exists(), f.String() == "", f.Int(), f.Bool(), f.Items(), f.Keys()); got != "false true 0 false [] []" {
			t.Errorf("%v reads as %s", f.Path(), got)
		}
	}
}

func TestContainersOfEveryWorkload(t *testing.T) {
	const pod = `{"spec":{"containers":[{"name":"b"}],"initContainers":[{"name":"a"}]}}`
	for _, text := range []string{
		`{"apiVersion":"v1","kind":"Pod",` + pod[1:],
		`{"apiVersion":"v1","kind":"PodTemplate","template":` + pod + `}`,
		`{"apiVersion":"argoproj.io/v1alpha1","kind":"Rollout","spec":{"template":` + pod + `}}`,
		`{"apiVersion":"batch/v1","kind":"CronJob","spec":{"jobTemplate":{"spec":{"template":` + pod + `}}}}`,
	} {
		if got := fmt.Sprint(MustParse(text).Containers()); got != `[{"name":"a"} {"name":"b"}]` {
			t.Errorf("%s has %s", text, got)
		}
	}
}

// FuzzLazyTree checks that a tree which is taken apart and written again means the same.
func FuzzLazyTree(f *testing.F) {
	f.Add(`{"a": [1, -2.5e3, true, null, {"}": "]\"\\"}], "\u0041": "\\", "": {}, "b": [[], ""]}`)
	f.Add(`{"a":`)
	f.Add(`{"a":["1234567","12345678","123456789012345\"","1234567890123456\\","123456789012345678901234,]"],"b\n":{},"padding":"12345678901234567890"}`)
	var dismantle func(*node)
	dismantle = func(n *node) {
		for i := range n.open() {
			n.edited = true
			dismantle(&n.children[i].node)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		dismantle(&node{text: "{" + text}) // broken input must not panic either
		o, err := Parse(text)
		if err != nil {
			return
		}
		dismantle(&o.root)
		var got, want any
		if decode(text, &want) == nil && (decode(o.String(), &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("%s became %s", text, o)
		}
	})
}
