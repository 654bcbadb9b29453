package release_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

// The declarations are read from the exporting package's own source, as "go doc"
// reads them, so an alias that hides a type's fields and methods fails too.
func TestExportedNamesOfTheReleaseRemain(t *testing.T) {
	var current []string
	for folder, files := range sources(t) {
		for _, file := range files {
			if file.Name.Name == "main" || slices.Contains(strings.Split(folder, "/"), "internal") {
				continue
			}
			for _, declaration := range exported(file) {
				current = append(current, folder+": "+declaration)
			}
		}
	}
	for _, line := range promised(t, "api.txt", current) {
		if !slices.Contains(current, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
}

func TestExportedListsWhatCallersDependOn(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "", `package p
		const Limit, hidden = 3, 4
		type Stage interface { Run(ctx, other Context) (err error); Name() string }
		type Options struct { Wait, quiet bool; Embedded }
		type Old = internal.New
		func (o *Options) With(names ...string) Options
		func (h hiddenType) Method()`, 0)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"const Limit = 3",
		"type Stage interface{Name() string; Run(Context, Context) error}",
		"type Options struct", "field Options.Wait bool", "field Options embeds Embedded",
		"type Old = internal.New",
		"func (*Options).With(...string) Options",
	}
	if got := exported(file); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// exported returns a line for each thing in a file that another module can use.
func exported(file *ast.File) (lines []string) {
	dropParameterNames(file)
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			name, visible := d.Name.Name, d.Name.IsExported()
			if d.Recv != nil {
				receiver := types.ExprString(d.Recv.List[0].Type)
				name, visible = "("+receiver+")."+name, visible && token.IsExported(strings.TrimPrefix(receiver, "*"))
			}
			if visible {
				lines = append(lines, "func "+name+strings.TrimPrefix(types.ExprString(d.Type), "func"))
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.ValueSpec:
					lines = append(lines, valueLines(d.Tok, s)...)
				case *ast.TypeSpec:
					lines = append(lines, typeLines(s)...)
				}
			}
		}
	}
	return lines
}

func valueLines(keyword token.Token, spec *ast.ValueSpec) (lines []string) {
	for i, name := range spec.Names {
		if !name.IsExported() {
			continue
		}
		line := keyword.String() + " " + name.Name
		if spec.Type != nil {
			line += " " + types.ExprString(spec.Type)
		}
		if keyword == token.CONST && i < len(spec.Values) {
			if literal, ok := spec.Values[i].(*ast.BasicLit); ok {
				line += " = " + literal.Value
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// typeLines gives a struct a line for each field, since it may gain fields, and
// an interface one line, since a new method would break those who implement it.
func typeLines(spec *ast.TypeSpec) []string {
	name := spec.Name.Name
	if !spec.Name.IsExported() {
		return nil
	}
	switch t := spec.Type.(type) {
	case *ast.StructType:
		lines := []string{"type " + name + " struct"}
		for _, field := range t.Fields.List {
			kind := types.ExprString(field.Type)
			if len(field.Names) == 0 && token.IsExported(kind[strings.LastIndexAny(kind, "*.")+1:]) {
				lines = append(lines, "field "+name+" embeds "+kind)
			}
			for _, fieldName := range field.Names {
				if fieldName.IsExported() {
					lines = append(lines, "field "+name+"."+fieldName.Name+" "+kind)
				}
			}
		}
		return lines
	case *ast.InterfaceType:
		slices.SortStableFunc(t.Methods.List, func(a, b *ast.Field) int { return strings.Compare(fieldName(a), fieldName(b)) })
	}
	if spec.Assign.IsValid() {
		name += " ="
	}
	return []string{"type " + name + " " + types.ExprString(spec.Type)}
}

func fieldName(field *ast.Field) string {
	if len(field.Names) == 0 {
		return types.ExprString(field.Type)
	}
	return field.Names[0].Name
}

// dropParameterNames leaves only the types in signatures: no caller sees the names.
func dropParameterNames(file *ast.File) {
	ast.Inspect(file, func(node ast.Node) bool {
		if signature, ok := node.(*ast.FuncType); ok {
			for _, list := range []*ast.FieldList{signature.Params, signature.Results} {
				if list == nil {
					continue
				}
				var unnamed []*ast.Field
				for _, field := range list.List {
					unnamed = append(unnamed, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(1, len(field.Names)))...)
				}
				list.List = unnamed
			}
		}
		return true
	})
}
