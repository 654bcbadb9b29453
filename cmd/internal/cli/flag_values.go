package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// oneOf is a flag that takes one of a few words.
func oneOf(value *string, choices ...string) pflag.Value { return &choice{value, choices} }

type choice struct {
	value   *string
	choices []string
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return fmt.Errorf("expected one of: %s", strings.TrimPrefix(strings.Join(c.choices, ", "), ", "))
	}
	*c.value = value
	return nil
}

// atLeast is a flag that takes a number with a lower bound, and starts as initial.
func atLeast(least int, value *int, initial int) pflag.Value {
	*value = initial
	return &count{value, least}
}

type count struct {
	value *int
	least int
}

func (c *count) String() string { return strconv.Itoa(*c.value) }
func (c *count) Type() string   { return "int" }

func (c *count) Set(text string) error {
	value, err := strconv.Atoi(text)
	if err != nil || value < c.least {
		return fmt.Errorf("expected a whole number of at least %d", c.least)
	}
	*c.value = value
	return nil
}

// pairs reads the values of a key=value flag.
func pairs(flag string, values []string) (map[string]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	result := map[string]string{}
	for _, pair := range values {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("Expected %s to be in 'key=value' format, but got '%s'", flag, pair)
		}
		if earlier, given := result[key]; given && earlier != value {
			return nil, fmt.Errorf("%s gives '%s' two values: '%s' and '%s'", flag, key, earlier, value)
		}
		result[key] = value
	}
	return result, nil
}
