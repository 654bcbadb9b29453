package plugins

import (
	"context"
	"errors"
	"fmt"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/sandbox"
	"davit.dev/davit/sdk/abi"
)

// describeKRM stands in for the describe call, which a KRM function does not know.
func describeKRM(ref string) abi.Description {
	return abi.Description{
		ABI: abi.Version, Name: nameFromRef(ref), Summary: "A KRM function",
		Hooks:  map[string][]abi.Matcher{abi.Transform: {}},
		Config: []byte(`{"type":"object","additionalProperties":{"type":"string"}}`),
	}
}

// functionConfig follows kpt: bare keys and values become a ConfigMap.
func (m *Module) functionConfig(config map[string]any) (map[string]any, error) {
	if m.host.DecodeYAML == nil {
		return nil, errors.New("a KRM function needs Host.DecodeYAML")
	}
	if len(config) == 0 || config["apiVersion"] != nil && config["kind"] != nil {
		return config, nil
	}
	return map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "function-input"}, "data": config,
	}, validate(m.Description.Config, config)
}

// runKRM calls a KRM function: one ResourceList in, and one out.
func (c *call) runKRM(ctx context.Context) ([]reply, error) {
	input, err := c.encodeResourceList()
	if err != nil {
		return nil, c.fail(nil, err)
	}
	result, runErr := c.execute(ctx, input, nil)
	exit, exited := errors.AsType[*sandbox.ExitError](runErr)
	var list resourceList
	if runErr == nil || exited {
		list, err = c.decodeResourceList(result.Stdout)
	}
	// Status 1 is a function's orderly failure, which it explains on stderr.
	stderr := c.forwardLog(result.Stderr, runErr != nil && (!exited || exit.Code != 1))
	if err := c.report(c.krmFindings(list.results, runErr != nil)); err != nil {
		return nil, err
	}
	if runErr != nil {
		err = explainFailure(runErr, stderr, c.options)
	}
	if err != nil {
		return nil, c.fail(nil, err)
	}
	return c.pairItems(list.items), nil
}

func (c *call) encodeResourceList() ([]byte, error) {
	items := make([]any, len(c.items))
	for i, it := range c.items {
		shown := pipeline.NewObject(c.vault.Conceal(it.object), pipeline.Source{})
		items[i] = withKRMAnnotations(shown, i+1, c.locations[it.place]).Tree()
	}
	input := []byte(`{"apiVersion":"config.kubernetes.io/v1","kind":"ResourceList",`)
	if string(c.config) != "{}" {
		input = fmt.Appendf(input, `"functionConfig":%s,`, c.config)
	}
	input, err := pipeline.AppendJSON(append(input, `"items":`...), items)
	return append(input, "}\n"...), err
}
