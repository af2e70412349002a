package cmd

import (
	"io"
	"os"

	"github.com/sirupsen/logrus"
	"golang.org/x/term"

	"github.com/nodectl/nodectl/internal/view"
)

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

// newLog quotes every message, which keeps control characters off the terminal.
func newLog(to io.Writer, debug bool) *logrus.Logger {
	log := logrus.New()
	log.SetOutput(to)
	log.SetFormatter(&logrus.TextFormatter{DisableColors: true, TimestampFormat: "2006-01-02T15:04:05.000Z07:00"})
	if debug {
		log.SetLevel(logrus.DebugLevel)
	}
	return log
}
