package pipeline_test

import (
	"fmt"
	"slices"
	"testing"

	"davit.dev/davit/pipeline"
)

func TestPairItems(t *testing.T) {
	for _, test := range []struct {
		name, items, others string
		want                []int
	}{
		{"moved values", `[{"a":[1,{}]},"x",2.0,null]`, `[null,2,"x",{"a":[1.0,{}]}]`, []int{3, 2, 1, 0}},
		{"equal items keep their order", `["a","a","b"]`, `["b","c","a","a"]`, []int{2, 3, 0}},
		{"empty map and empty list", `[{},[]]`, `[[],{}]`, []int{1, 0}},
		{"integers that one float stands for", `[9007199254740993,9007199254740992]`, `[9007199254740992,9007199254740993]`, []int{1, 0}},
		{"value before name", `[{"name":"a","v":1},{"name":"a","v":2}]`, `[{"name":"a","v":2},{"name":"a","v":3}]`, []int{1, 0}},
		{"a rename", `[{"name":"a"}]`, `[{"name":"b"}]`, []int{0}},
		{"a new name in a longer list", `[{"name":"a"},{"name":"c"}]`, `[{"name":"b"}]`, []int{-1, -1}},
		{"nameless items by position", `[{"v":1},{"v":2}]`, `[{"v":3}]`, []int{0, -1}},
	} {
		lists, err := pipeline.DecodeJSON([]byte("[" + test.items + "," + test.others + "]"))
		if err != nil {
			t.Fatal(err)
		}
		both := pipeline.NewObject(map[string]any{"lists": lists}, pipeline.Source{})
		if got := pipeline.PairItems(both.List("lists", 0), both.List("lists", 1)); !slices.Equal(got, test.want) {
			t.Errorf("%s: paired as %v, want %v", test.name, got, test.want)
		}
	}
}

func BenchmarkDifferencesOfLongLists(b *testing.B) {
	var before, after []any
	for i := range 10_000 {
		before = append(before, map[string]any{"name": fmt.Sprint(i), "value": "old"})
		after = append(after, map[string]any{"name": fmt.Sprint(i), "value": "new"})
	}
	for b.Loop() {
		if found := pipeline.Differences(before, after); len(found) != len(before) {
			b.Fatalf("found %d differences, want %d", len(found), len(before))
		}
	}
}
