package host

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A note that outlives a wipe would describe the next install wrongly.
func TestAWipeForgetsEveryNoteAboutTheService(t *testing.T) {
	kept := strings.Fields("files images old-etcd cni-plugins.tgz crictl.tgz")
	forgotten := strings.Fields(Capture(regexp.MustCompile(`for note in ([^;]+);`), script("erase")))
	path, sources := regexp.MustCompile(`/var/lib/nodectl/([\w.-]*\w)`), os.DirFS("..")
	found := 0
	require.NoError(t, fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".sh") && !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(sources, name)
		for _, match := range path.FindAllStringSubmatch(string(text), -1) {
			found++
			require.Contains(t, append(kept, forgotten...), match[1], "%s uses this note: list it in forget_service, or here if it must stay", name)
		}
		return err
	}))
	require.Greater(t, found, len(forgotten))
}
