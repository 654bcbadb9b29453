package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

func newConfigMapCommand(s *session) *cobra.Command {
	const example = "  davit config-map list -a shop --values"
	var app appFlags
	var values bool
	list := &cobra.Command{
		Use:     "list",
		Aliases: []string{"l", "ls"},
		Short:   "List the keys of an app's ConfigMaps",
		Example: example,
		RunE:    func(cmd *cobra.Command, _ []string) error { return s.listConfigMaps(cmd.Context(), &app, values) },
	}
	app.register(list)
	addFlags(list, outputFlagGroup, func(set *pflag.FlagSet) { set.BoolVar(&values, "values", false, "Show the values too") })
	s.addOutputFlag(list, "json")
	cmd := &cobra.Command{
		Use:     "config-map",
		Aliases: []string{"cm", "cfg", "config-maps", "configmap", "configmaps"},
		Short:   list.Short,
		Example: example,
	}
	cmd.AddCommand(list)
	return cmd
}

// objectsOf returns, sorted, all that carries an app's label.
func (s *session) objectsOf(ctx context.Context, app *appFlags) ([]*pipeline.Object, error) {
	client, target, err := s.connectTo(ctx, app)
	if err != nil {
		return nil, err
	}
	_, objects, err := client.Inspect(ctx, target)
	sortObjects(objects)
	return objects, err
}

type configMapItem struct {
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Key       string  `json:"key,omitempty"`
	Value     *string `json:"value,omitempty"`
}

func (s *session) listConfigMaps(ctx context.Context, app *appFlags, values bool) error {
	objects, err := s.objectsOf(ctx, app)
	if err != nil {
		return err
	}
	table := ui.Table{
		Title:   "Config map items",
		Content: "config map items",
		Columns: []ui.Column{{Title: "Namespace"}, {Title: "Name"}, {Title: "Key"}, {Title: "Value", Hidden: !values}},
	}
	var items []configMapItem
	for _, obj := range objects {
		id := obj.ID()
		if !id.Is("", "ConfigMap") {
			continue
		}
		keys := slices.Sorted(maps.Keys(obj.Map("data")))
		if len(keys) == 0 {
			keys = []string{""}
		}
		for _, key := range keys {
			item := configMapItem{Namespace: id.Namespace, Name: id.Name, Key: key}
			if values && key != "" {
				item.Value = new(obj.Text("data", key))
			}
			items = append(items, item)
			table.Rows = append(table.Rows, ui.Row(id.Namespace, id.Name, key, obj.Text("data", key)))
		}
	}
	if s.output != "" {
		s.printJSON(newList("ConfigMapItemList", items))
		return nil
	}
	return s.ui.Table(table)
}
