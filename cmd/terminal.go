package cmd

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/nodectl/nodectl/internal/view"
)

// descriptor returns a stream's file descriptor, or -1 if it isn't a file.
func descriptor[Stream any](stream Stream) int {
	if file, isFile := any(stream).(*os.File); isFile {
		return int(file.Fd())
	}
	return -1
}

func isTerminal[Stream any](stream Stream) bool { return term.IsTerminal(descriptor(stream)) }

func (s System) style(stream io.Writer, noColor bool) view.Style {
	width, _, err := term.GetSize(descriptor(stream))
	if err != nil {
		return view.Style{}
	}
	return view.Style{Width: width, Color: !noColor && s.Environ["NO_COLOR"] == "" && s.Environ["TERM"] != "dumb"}
}
