// Command abi1 speaks ABI 1 with no SDK, as a plugin that was shipped long ago would.
//
// DO NOT EDIT. Every release of davit must run it as it is: if a test of it fails, davit has
// broken its promise.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

const description = `{"describe":{"abi":1,"name":"abi1","version":"1","summary":"Speaks ABI 1",` +
	`"hooks":{"transform":[{"group":"core","kind":"ConfigMap"}],"refs":[{"group":"example.com"}],` +
	`"rebase":[{"labels":{"keep":"*"}}],"check":[],"order":[{"kind":"ConfigMap"}],"ready":[{"annotations":{"phase":"watched"}}]},` +
	`"config":{"type":"object","properties":{"colour":{"type":"string"}},"required":["colour"]},` +
	`"grants":["lookup"],"lookups":[{"apiVersion":"v1","kind":"Secret","namespace":"shared"}],"aLaterKey":true}}`

type object = map[string]any

var in = bufio.NewReader(os.Stdin)

func read() (line object) {
	text, err := in.ReadString('\n')
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err != nil || decoder.Decode(&line) != nil {
		panic("not a line of JSON: " + text)
	}
	return line
}

func write(line object) { _ = json.NewEncoder(os.Stdout).Encode(line) }

func at(value any, keys ...string) any {
	for _, key := range keys {
		fields, _ := value.(object)
		value = fields[key]
	}
	return value
}

func main() {
	request := read()
	if request["abi"] != json.Number("1") {
		panic("not ABI 1")
	}
	var items []object
	for line := read(); line["end"] != true; line = read() {
		items = append(items, line)
	}
	if request["hook"] == "describe" {
		fmt.Println(description)
	}
	for _, item := range items {
		answer(request, item)
	}
	fmt.Println(`{"end":true}`)
}

func answer(request, item object) {
	id, name := item["id"], at(item, "object", "metadata", "name")
	switch request["hook"] {
	case "transform":
		fmt.Fprintln(os.Stderr, "[WARN] saw", name)
		switch name {
		case "drop":
			write(object{"id": id, "drop": true})
		case "fail":
			write(object{"id": id, "error": "told to fail"})
		case "fetch":
			write(object{"lookup": object{
				"apiVersion": "v1", "kind": at(item, "object", "data", "kind"), "namespace": "shared", "name": at(item, "object", "data", "name"),
			}})
			write(object{"object": object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": "fetched"}, "data": at(read(), "live", "data")}})
		default:
			item["object"].(object)["data"] = object{"colour": at(request, "config", "colour")}
			write(object{"id": id, "object": item["object"], "aLaterKey": true})
		}
	case "refs":
		write(object{"id": id, "ref": object{"path": []any{"spec", "sources", 0}, "kind": "ConfigMap"}})
	case "rebase":
		write(object{"id": id, "edits": []object{
			{"path": []any{"spec", "sources"}, "delete": true},
			{"path": []any{"spec", "size"}, "value": at(item, "live", "spec", "size")},
		}})
	case "check":
		if item["op"] == "delete" {
			write(object{"id": id, "finding": object{"severity": "error", "message": "no deletions", "path": []any{"metadata"}}})
		}
	case "order":
		if id != json.Number("0") {
			write(object{"edge": object{"first": 0, "then": id}})
		}
	case "ready":
		write(object{"id": id, "status": object{"state": at(item, "live", "status", "phase"), "message": "says so"}})
	}
}
