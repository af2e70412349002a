package view

import (
	"errors"
	"io"
	"regexp"
	"strings"
)

var (
	indentedSign = regexp.MustCompile(`(?m)^( +)([+-])`)
	backticks    = regexp.MustCompile("`{3,}")
)

// Markdown writes a result for a pull request. All text from the file, hosts and Nodes is inside code blocks,
// where it can't become a link, an image or a mention.
func Markdown(to io.Writer, r Result) error {
	var (
		style         Style
		plan, outcome strings.Builder
		err           error
	)
	if r.Recovery != nil {
		if err := Markdown(to, *r.Recovery); err != nil {
			return err
		}
	}
	text := "### nodectl " + r.Command + "\n"
	if r.Plan != nil {
		err = style.Plan(&plan, r.Plan)
		// A sign gets its colour only in the first column.
		text += codeBlock("diff", indentedSign.ReplaceAllString(plan.String(), "$2$1"))
		if asks := r.Plan.Consent(); len(asks) > 0 {
			text += "\n**Needs consent.** This plan:\n" + codeBlock("text", Clean(strings.Join(asks, ", "))+"\n")
		}
	}
	if r.Executed {
		err = errors.Join(err, style.Outcome(&outcome, r))
	}
	err = errors.Join(err, style.Failures(&outcome, r.AllFailures()))
	_, written := io.WriteString(to, text+codeBlock("text", outcome.String()))
	return errors.Join(err, written)
}

// codeBlock fences a text with more backticks than any run of them in it.
func codeBlock(language, text string) string {
	if text == "" {
		return ""
	}
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	return "\n" + fence + language + "\n" + text + fence + "\n"
}
