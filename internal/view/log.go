package view

import (
	"fmt"
	"io"
	"time"

	"github.com/sirupsen/logrus"
)

// NewLog returns a logger. It writes short lines to a terminal, and elsewhere logfmt, which quotes control characters.
func NewLog(to io.Writer, style Style, terminal bool) *logrus.Logger {
	log := logrus.New()
	log.SetOutput(to)
	log.SetFormatter(&logrus.TextFormatter{DisableColors: true, TimestampFormat: "2006-01-02T15:04:05.000Z07:00"})
	if terminal {
		log.SetFormatter(logLine{style})
	}
	return log
}

type logLine struct{ Style }

func (l logLine) Format(entry *logrus.Entry) ([]byte, error) {
	c, lead, message := dim, entry.Time.Format(time.TimeOnly)+" ", entry.Message
	switch {
	case entry.Level == logrus.WarnLevel:
		c, lead = yellow, lead+"Warning: "
	case entry.Level <= logrus.ErrorLevel:
		c, lead = red, lead+"Error: "
	}
	if node, found := entry.Data["node"]; found && node != "" {
		message = fmt.Sprintf("node %s: %s", node, message)
	}
	out := &page{Style: l.Style}
	out.paragraph(c, lead, message)
	return []byte(out.String()), nil
}
