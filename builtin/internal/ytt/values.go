package ytt

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"carvel.dev/ytt/pkg/orderedmap"
	"carvel.dev/ytt/pkg/yamlmeta"
	"github.com/k14s/starlark-go/starlark"
)

// hugeInteger carries an integer that fits none of ytt's types.
type hugeInteger json.Number

func (h hugeInteger) AsStarlarkValue() starlark.Value {
	number, ok := new(big.Int).SetString(string(h), 10)
	if !ok {
		return starlark.String(h)
	}
	return starlark.MakeBigInt(number)
}

func toAST(tree any) any { return yamlmeta.NewASTFromInterface(toYtt(tree)) }

// toYtt returns a copy of a tree in the types that ytt's own parser makes.
func toYtt(tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		fields := make([]orderedmap.MapItem, 0, len(tree))
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			fields = append(fields, orderedmap.MapItem{Key: key, Value: toYtt(tree[key])})
		}
		return orderedmap.NewMapWithItems(fields)
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i] = toYtt(item)
		}
		return items
	case int64:
		if int64(int(tree)) == tree {
			return int(tree)
		}
	case json.Number:
		if number, err := strconv.ParseUint(string(tree), 10, 64); err == nil {
			return number
		}
		return hugeInteger(tree)
	}
	return tree
}

// fromYtt is the inverse of toYtt.
func fromYtt(value any) (any, error) {
	switch value := value.(type) {
	case nil, bool, string, int64:
		return value, nil
	case int:
		return int64(value), nil
	case uint64:
		if value <= math.MaxInt64 {
			return int64(value), nil
		}
		return json.Number(strconv.FormatUint(value, 10)), nil
	case hugeInteger:
		return json.Number(value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("JSON has no number %v", value)
		}
		return value, nil
	case *yamlmeta.Map, *yamlmeta.Array:
		return fromYtt(yamlmeta.NewGoFromAST(value))
	case *orderedmap.Map:
		fields := make(map[string]any, value.Len())
		return fields, value.IterateErr(func(key, field any) (err error) {
			fields[fmt.Sprint(key)], err = fromYtt(field)
			return err
		})
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = fromYtt(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return nil, fmt.Errorf("an object cannot hold a value of type %T", value)
}
