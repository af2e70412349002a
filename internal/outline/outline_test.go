package outline

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

// sketch spells a node's structure. Of a scalar it keeps the letters A to D, which quoting and folding leave alone.
type sketch struct {
	documents []string
	// cyclic is set by an alias inside its own anchor, for which a Reader has no value.
	cyclic bool
}

func (*sketch) Scalar(_ Place, text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'D' {
			return r
		}
		return -1
	}, text) + "."
}

func (*sketch) Alias(_ Place, anchored string) string { return "*" + anchored[:min(len(anchored), 40)] }

func (*sketch) Open(_ Place, isList bool) string {
	return map[bool]string{true: "[]", false: "{}"}[isList]
}

func (*sketch) Item(list, item string) string { return list[:len(list)-1] + item + "]" }

func (*sketch) Pair(mapping, key, value string) string {
	return mapping[:len(mapping)-1] + key + ":" + value + "}"
}

func (*sketch) Property(bool) {}

func (s *sketch) Document(root string) {
	if root != "." {
		s.documents = append(s.documents, root)
	}
}

// tree sketches what yaml.v3 built.
func (s *sketch) tree(n *yaml.Node, anchored map[*yaml.Node]string) (drawn string) {
	switch n.Kind {
	case yaml.AliasNode:
		s.cyclic = s.cyclic || anchored[n.Alias] == ""
		return s.Alias(Place{}, anchored[n.Alias])
	case yaml.ScalarNode:
		drawn = s.Scalar(Place{}, n.Value)
	case yaml.SequenceNode:
		drawn = "[]"
		for _, item := range n.Content {
			drawn = s.Item(drawn, s.tree(item, anchored))
		}
	default:
		drawn = "{}"
		for i := 0; i < len(n.Content); i += 2 {
			drawn = s.Pair(drawn, s.tree(n.Content[i], anchored), s.tree(n.Content[i+1], anchored))
		}
	}
	anchored[n] = drawn
	return drawn
}

// agrees holds Fold against yaml.v3, and reports whether the two could be compared.
func agrees(t require.TestingT, text string) bool {
	var got, want sketch
	NewReader(text, &got).Fold()
	anchored := map[*yaml.Node]string{}
	for stream := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			require.Equal(t, want.documents, got.documents, "%q", text)
			return true
		} else if err != nil {
			return false
		}
		if want.Document(want.tree(document.Content[0], anchored)); want.cyclic {
			return false
		}
	}
}

func samples() []string {
	return []string{
		"A: B\nC:\n  - D\n  - A: B\n    C: D\n  - - A\n    - B\n",
		"A:\n- B\n-\n- C\nD:\n",
		"A: [B, {C: D, A}, [B: C, ? D], ]\r\nB: {\r\n\"A\":[B]\r\n}\r\n",
		"A: &a\n  &b B: C\nD: [*a, *b]\n*b : &c\n",
		"A: &a [&a B]\nC: *a\nD: &d [*a]",
		"A: |\n  [[B: *c\n\n   - 'D\nB: >2- # C\n    A\n  B\nC: |\nD: A",
		"A: B [[ &c *d 'C\n  - D \"\n  # A\nB: C#D",
		"A: 'B''[\n  C'\nD: \"\\\"[\\\\\" # [\n",
		"? [A, B]\n: - C\n? D\n[A]: B\n{{ C }}: D",
		"%YAML 1.1\n--- &a\nA: !!str B\n...\n--- !t\n- *a\n--- A\n---\n",
		"A: B\u2028C: é\u0085D: …\u2029",
		"[&a: , A:B, C:]",
		"A:\t[B,\n# C\nD]\t# A",
	}
}

func TestFoldReadsWhatYAMLDoes(t *testing.T) {
	for _, text := range samples() {
		require.True(t, agrees(t, text), text)
	}
}

func TestFoldAgreesOnAnyMixOfTokens(t *testing.T) {
	token := rapid.SampledFrom([]string{
		"A", "B", "C: ", "D:", "\n", "\n", "\n ", "\n  ", "\n    ", "\r\n", " ", " ", "\t", "- ", "- ", "-", "? ", "?", ": ", ":", ",", ", ",
		"[", "]", "[A]", "{", "}", "{A: B}", "&a ", "&b", "*a", "*b ", "!t ", "'", "'A'", `"`, `"B"`, `\\`, " #", "|", ">", "|1", "\n---", "\n...", "\n%", "\u2028",
	})
	valid := 0
	for seed := range 40_000 {
		if agrees(t, strings.Join(rapid.SliceOfN(token, 3, 14).Example(seed), "")) {
			valid++
		}
	}
	require.Greater(t, valid, 4000)
}

func TestFoldStopsAtMaxDepth(t *testing.T) {
	for _, level := range []string{"[", "{", "- ", "? ", "[A: ", "A: "} {
		var got sketch
		NewReader(strings.Repeat(level, 10*MaxDepth), &got).Fold()
		require.InDelta(t, MaxDepth, strings.Count(got.documents[0], "]")+strings.Count(got.documents[0], "}"), 2, level)
	}
}

func TestEndlessPropertiesDoNotUseUpTheStack(t *testing.T) {
	for _, start := range []string{"", "["} {
		var got sketch
		NewReader(start+strings.Repeat("&a\n", 3*MaxDepth)+"A", &got).Fold()
		require.NotContains(t, strings.Join(got.documents, ""), "A")
	}
}

func FuzzFold(f *testing.F) {
	for _, text := range samples() {
		f.Add(text)
	}
	// In brackets, yaml.v3 drops the token after an empty key, and so accepts [?]], which isn't YAML.
	emptyKey := regexp.MustCompile(`\?(?:[\s\x{85}\x{2028}\x{2029}]|#.*)*([],:])`)
	f.Add("A: [{B},?]]\nC:")
	f.Fuzz(func(t *testing.T, text string) {
		text = emptyKey.ReplaceAllString(text, "? A$1")
		// Escapes can spell the letters that a sketch keeps, and the caller takes byte-order marks off.
		for _, other := range []string{`\x`, `\u`, `\U`, "\ufeff", "\xff\xfe", "\xfe\xff"} {
			text = strings.ReplaceAll(text, other, "_")
		}
		agrees(t, text[:min(len(text), MaxDepth/2)])
	})
}
