package distro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/remote"
)

var sha256Hex = regexp.MustCompile(`^([0-9a-fA-F]{64})$`)

// download is a URL or a local file, with its digest if the cluster file gives one.
type download struct {
	from, sha256 string
}

// placement is where on the host something goes.
type placement struct {
	path          string
	mode, dirMode fs.FileMode
	// owner is user:group, or empty for root.
	owner string
	// note is a file in which to note where a download came from.
	note string
}

func staged(program string) placement { return placement{path: program + ".staged", mode: 0o755} }

func isURL(source string) bool {
	return strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://")
}

// shown leaves out the parts of a URL that may be secret.
func shown(source string) string {
	parsed, err := url.Parse(source)
	switch {
	case !isURL(source):
		return source
	case err != nil:
		return "a malformed URL"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}

// expand fills in the tokens of a source.
func (m *Machine) expand(source, version string) string {
	return strings.NewReplacer("%%", "%", "%v", version, "%p", m.arch(), "%x", "").Replace(source)
}

// stagePrograms puts beside each program that isn't at the version one that is, or leaves none at all.
func (m *Machine) stagePrograms(ctx context.Context, version string, programs map[string]download) error {
	missing := func(paths []string) ([]string, error) {
		out, err := m.do(ctx, step{scripts: []string{"programs"}, args: append([]string{version}, paths...)})
		return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
	}
	needed, err := missing(slices.Sorted(maps.Keys(programs)))
	if err != nil || len(needed) == 0 {
		return err
	}
	for _, program := range needed {
		if err := m.fetch(ctx, programs[program], staged(program)); err != nil {
			return errors.Join(err, m.run(ctx, "unstage", needed...))
		}
	}
	wrong, err := missing(needed)
	if err == nil && len(wrong) > 0 {
		err = errors.Join(fmt.Errorf("%s is not version %s, or doesn't run on this host", shown(programs[wrong[0]].from), version), m.run(ctx, "unstage", needed...))
	}
	return err
}

// fetch brings a checked download to the host.
func (m *Machine) fetch(ctx context.Context, d download, to placement) error {
	var err error
	if d.sha256 == "" {
		d.sha256, err = m.fleet.store.checksums.FirstSuccess(d.from, func() (string, error) { return m.checksum(ctx, d.from) })
	}
	switch {
	case err != nil:
	case isURL(d.from) && !m.UploadBinary:
		err = m.receive(ctx, to, d, nil)
	case isURL(d.from):
		var local string
		if local, err = m.fleet.store.cache(ctx, d.from, d.sha256); err == nil {
			err = m.upload(ctx, to, download{local, d.sha256})
		}
	default:
		err = m.upload(ctx, to, d)
	}
	if err != nil {
		return fmt.Errorf("fetching %s: %w", shown(d.from), err)
	}
	return nil
}

// checksum finds a source's digest in the files that releases put beside it. A local file needs none.
func (m *Machine) checksum(ctx context.Context, source string) (string, error) {
	if !isURL(source) {
		text, err := os.ReadFile(source + ".sha256")
		if errors.Is(err, fs.ErrNotExist) {
			return m.fleet.store.digest(source)
		}
		if sum := digestIn(string(text), ""); sum != "" || err != nil {
			return sum, err
		}
		return "", fmt.Errorf("%s.sha256 holds no SHA-256", source)
	}
	address, err := url.Parse(source)
	if err != nil {
		return "", errors.New("the URL is malformed")
	}
	own, list := *address, *address
	own.Path, list.Path = address.Path+".sha256", path.Join(path.Dir(address.Path), "sha256sums.txt")
	text, ownErr := m.readURL(ctx, own.String())
	if sum := digestIn(text, ""); sum != "" {
		return sum, nil
	}
	text, _ = m.readURL(ctx, list.String())
	if sum := digestIn(text, path.Base(address.Path)); sum != "" {
		return sum, nil
	}
	remedy := "a mirror must publish one"
	if m.fleet.cluster.K0s != nil {
		remedy += ", or the host needs k0sSHA256"
	}
	return "", fmt.Errorf("check the version and the URL: there is no checksum in %s.sha256 (%w) or in a sha256sums.txt beside it; %s",
		path.Base(address.Path), cmp.Or(ownErr, errors.New("it holds no SHA-256")), remedy)
}

// digestIn reads sha256sum's output, taking the line for a name or else the first.
func digestIn(text, name string) string {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) > 0 && (name == "" || len(fields) > 1 && strings.TrimPrefix(fields[1], "*") == name) {
			return strings.ToLower(capture(sha256Hex, fields[0]))
		}
	}
	return ""
}

// readURL reads from whichever side does the download.
func (m *Machine) readURL(ctx context.Context, address string) (string, error) {
	if m.UploadBinary {
		return readURL(ctx, address)
	}
	out, err := m.shell.Run(ctx, remote.Command{
		Script: `printf 'url = "%s"\n' "$1" | curl -gfsSL --retry 3 -m 60 -K -`, Args: []string{curlQuoted(address)}, Env: m.Environment,
	})
	return string(out), err
}

// curlQuoted is for curl's config, through which a URL stays out of argv.
func curlQuoted(address string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, " ", "%20").Replace(address)
}

func (m *Machine) upload(ctx context.Context, to placement, d download) error {
	if got, err := m.fleet.store.digest(d.from); err != nil || got != d.sha256 {
		return cmp.Or(err, wrongChecksum(d.sha256, got))
	}
	if err := m.fleet.store.uploads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.fleet.store.uploads.Release(1)
	file, err := os.Open(d.from)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	return m.receive(ctx, to, d, file)
}

// receive has the host take the content, or with none download it.
func (m *Machine) receive(ctx context.Context, to placement, d download, content io.Reader) error {
	address := ""
	if content == nil {
		address = curlQuoted(d.from)
	}
	_, err := m.do(ctx, step{scripts: []string{"receive"}, stdin: content, args: []string{
		to.path, address, d.sha256, octal(to.mode), octal(cmp.Or(to.dirMode, 0o755)), to.owner, to.note, digestOf(d.from),
	}})
	return err
}

func octal(mode fs.FileMode) string { return fmt.Sprintf("%o", uint32(mode)) }
