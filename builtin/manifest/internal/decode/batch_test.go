package decode

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"
)

func FuzzABatchReadsAsItsChunksDo(f *testing.F) {
	for _, seed := range []string{
		"a: 1\n---\n# note\n\nb: |+\n  kept\n\n---\n\n---\nc: [1,\n 2]\n# end\n...\nd: plain\n  more\n",
		"a: &x 1\n---\nb: *x\n---\nc: 1\n",
		"a: 1\n---\nb: 'open\n---\nc: shut'\n",
		"a: 1\n%TAG ! tag:x,2000:\n---\nb: !y 1\n---\nc: 1\n",
		"a: 1\n---\nb: ! x\n",
		"a: 1\u2028---\u2028b: 2\n---\nc: 3\n---\nd: |\n  no end",
		"a:\n---\nb:\n- \n---\nc: >\n---\nword\n",
	} {
		f.Add(seed)
	}
	comments := cmpopts.IgnoreFields(yaml.Node{}, "HeadComment", "LineComment", "FootComment")
	f.Fuzz(func(t *testing.T, text string) {
		for _, batch := range batches(split(withNewlines(text))) {
			for i, root := range parseBatch(batch) {
				alone, problem := batch[i].parse()
				if diff := cmp.Diff(alone, []*yaml.Node{root}, comments); diff != "" || problem != nil {
					t.Errorf("%q: %v\n%s", batch[i].text, problem, diff)
				}
			}
		}
	})
}

func TestSmallDocumentsShareAParser(t *testing.T) {
	all := batches(split("a: 1\n---\nb: 2\n---\n{c: 3}\n"))
	if len(all) != 2 || len(parseBatch(all[0])) != 2 {
		t.Errorf("the batches are %v", all)
	}
}
