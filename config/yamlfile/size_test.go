package yamlfile

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
)

// FuzzSyntaxCount checks the claim that makes the count a limit on memory.
func FuzzSyntaxCount(f *testing.F) {
	for _, text := range []string{"[?,?,a: b]", "{a,b}", "- - -\n-\u0085-", "? \n? ", "a:\n b:\n---\n---", "- &a\n- *a : !b"} {
		f.Add(text)
	}
	var nodes func(all []*yaml.Node) int
	nodes = func(all []*yaml.Node) int {
		count := len(all)
		for _, n := range all {
			count += nodes(n.Content)
		}
		return count
	}
	f.Fuzz(func(t *testing.T, text string) {
		roots, _ := Parse(config.Source{Data: []byte(text)})
		// The 3 is for the first document, and for a dash that ends the text.
		require.LessOrEqual(t, nodes(roots), 2*countSyntax(decodeText([]byte(text)))+3)
	})
}
