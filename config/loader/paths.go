package loader

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/nodectl/nodectl/config/internal/wording"
)

// localPath resolves a path on this machine against the file's directory.
func (d *decoder) localPath(text string) (string, error) {
	if rest, found := strings.CutPrefix(text, "~"); found {
		home := d.environ.Home()
		switch {
		case rest != "" && !os.IsPathSeparator(rest[0]):
			return "", errors.New("only ~/ is expanded, not ~user; write the full path")
		case home == "":
			return "", errors.New("~ needs HOME to be set; set it or write the full path")
		}
		text = home + rest
	}
	if !filepath.IsAbs(text) {
		text = filepath.Join(d.source.Dir, text)
	}
	return filepath.Abs(text)
}

func isURL(text string) bool { return strings.Contains(text, "://") }

// checkURL checks an http or https URL. Its message doesn't quote the URL, which may contain credentials.
func checkURL(_ *decoder, text string) (string, error) {
	u, err := url.Parse(strings.ReplaceAll(text, "%", "")) // Tokens such as %v are not URL escapes.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(text, " ") {
		return "", errors.New("expected an http:// or https:// URL without spaces")
	}
	return text, nil
}

func localPath() shape[string] { return checked((*decoder).localPath) }

func urlOrPath() shape[string] {
	return checked(func(d *decoder, text string) (string, error) {
		if isURL(text) {
			return checkURL(d, text)
		}
		return d.localPath(text)
	})
}

func checkHostPath(_ *decoder, text string) (string, error) {
	if !path.IsAbs(text) {
		return "", fmt.Errorf("expected an absolute path on the host, found %s", wording.Quote(text))
	}
	return text, nil
}
