package jsontree

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestNumbersKeepEveryDigit(t *testing.T) {
	got, err := Decode([]byte(`[9007199254740993, 18446744073709551616, 1.5, 1e3, -0, "1e3"]`))
	want := []any{int64(9007199254740993), json.Number("18446744073709551616"), 1.5, 1000.0, int64(0), "1e3"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v; want %#v", got, err, want)
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[]`, `null`, `nul`, `{"a":[1,{"b":null}],"a":true}`, `{"a":1,}`, `[1,]`, `[1 2]`, `{"a" 1}`, `{a:1}`,
		`"a\nb\"c\\"`, `"\u00e9\ud83d\ude00\ud83d"`, `"\x"`, `"\`, "\"\xff\"", "\"\\n\xff\"", "\"a\nb\"", `01`, `-`, `1.`, `1e999`, `{} {}`, "1\x00",
		`[{"fieldsV1":{"k:{\"a\":\"}\"}":{}}},{"fieldsV1":{"k:{\"a\":\"}\"}":{}}},{"fieldsV1":{"f:b":{}}}]`, `{"fieldsV1":{"a":{}`, `{"fieldsV1":1}`,
		`{"a":tru}`, `[{"a":]`, strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := Decode(data)
		if valid := json.Valid(data); valid != (err == nil) {
			t.Fatalf("%q: valid is %v, but the error is %v", data, valid, err)
		}
		if err != nil {
			return
		}
		var want any
		reference := json.NewDecoder(bytes.NewReader(data))
		reference.UseNumber()
		if err := reference.Decode(&want); err != nil {
			t.Fatal(err)
		}
		if want = withNumbers(want); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %#v, want %#v", data, got, want)
		}
		written, err := Append(nil, got)
		again, _ := Decode(written)
		if err != nil || !bytes.Equal(marshal(t, again), marshal(t, got)) {
			t.Errorf("%q is written as %q, %v", data, written, err)
		}
	})
}

func marshal(t *testing.T, tree any) []byte {
	text, err := json.Marshal(tree)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func withNumbers(node any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			node[key] = withNumbers(value)
		}
	case []any:
		for i, value := range node {
			node[i] = withNumbers(value)
		}
	case json.Number:
		if whole, err := node.Int64(); err == nil {
			return whole
		}
		if number, err := node.Float64(); err == nil && strings.ContainsAny(string(node), ".eE") {
			return number
		}
	}
	return node
}
