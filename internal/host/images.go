package host

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// importTimeout is how long a distribution may take to load an archive by itself.
const importTimeout = 5 * time.Minute

// ImageStore says how images get into a host's containerd.
type ImageStore struct {
	Socket string
	// Dir has a file for each archive that nodectl loaded: a note with the names of its images or, if Watched, the archive.
	Dir string
	// Watched says that the distribution loads and pins the archives in Dir, and unpins the images of one that is removed.
	Watched bool
}

func (store ImageStore) file(archive containerd.Archive) string {
	name := path.Join(store.Dir, "nodectl-"+archive.ID())
	if store.Watched {
		return name + ".tar"
	}
	return name
}

// imageWork is how a host's images differ from the file.
type imageWork struct {
	plan.Images
	declared, load []containerd.Archive
	// dropped are the files in the store whose archives the file no longer has.
	dropped []string
}

func (s *Snapshot) imageWork(store ImageStore) (work imageWork, err error) {
	have, unknown := containerd.ParseImages(s.Report["images"])
	work.Unknown = unknown != nil && len(s.Images) > 0 && s.Facts.State == plan.Member
	kept, seen := map[string]bool{}, map[string]string{}
	for _, name := range s.Images {
		archive, err := s.store.archives.Get(name, func() (containerd.Archive, error) { return containerd.ReadArchive(name) })
		if err != nil {
			return work, err
		}
		for _, image := range archive.Images {
			if digest, found := seen[image.Name]; found && digest != image.Digest {
				return work, fmt.Errorf("`images` has two different images with the name %s: keep one", image.Name)
			}
			seen[image.Name] = image.Digest
		}
		work.declared, kept[store.file(archive)] = append(work.declared, archive), true
		if missing := have.Missing(archive); len(missing) > 0 {
			work.load, work.Missing = append(work.load, archive), append(work.Missing, missing...)
		}
	}
	for _, section := range slices.Sorted(maps.Keys(s.Report)) {
		if file, found := strings.CutPrefix(section, "image-file "+store.Dir+"/"); found && !kept[path.Join(store.Dir, file)] {
			work.dropped = append(work.dropped, path.Join(store.Dir, file))
		}
	}
	work.Dropped = len(work.dropped)
	return work, nil
}

// InspectImages notes in the facts how the runtime's images differ from the file.
func (s *Snapshot) InspectImages(store ImageStore) error {
	work, err := s.imageWork(store)
	s.Facts.Images = work.Images
	return err
}

// LoadImages loads the archives that have an image that the runtime lacks, and lets go of those that the file has dropped.
func (s *Snapshot) LoadImages(ctx context.Context, store ImageStore) error {
	work, err := s.imageWork(store)
	if err != nil {
		return err
	}
	for _, archive := range work.load {
		if err := s.loadArchive(ctx, store, archive); err != nil {
			return fmt.Errorf("image archive %s: %w", archive.Path, err)
		}
	}
	var names []string
	for _, archive := range work.declared {
		names = append(names, archive.Names()...)
	}
	for _, file := range work.dropped {
		drop := remote.Command{Script: script("unpin"), Vars: Vars{"socket": store.Socket, "note": file}, Args: names}
		if store.Watched {
			drop.Script = script("change") + `remove "$note"`
		}
		if _, err := s.Change(ctx, drop); err != nil {
			return err
		}
	}
	if len(work.load) == 0 || store.Watched && s.Facts.State != plan.Member {
		return nil // A new host's containerd starts with the install.
	}
	return s.awaitImages(ctx, store, work.load)
}

func (s *Snapshot) loadArchive(ctx context.Context, store ImageStore, archive containerd.Archive) error {
	to := Placement{Path: path.Join(store.Dir, "loading.tar"), Mode: 0o600}
	if store.Watched {
		to.Path = store.file(archive)
	}
	if err := s.Fetch(ctx, Download{From: archive.Path}, to); err != nil || store.Watched {
		return err
	}
	_, err := s.Change(ctx, remote.Command{Script: script("images"), Args: archive.Names(), Vars: Vars{
		"socket": store.Socket, "archive": to.Path, "note": store.file(archive),
	}})
	return err
}

// awaitImages returns once the runtime has the archives' images, so that the next plan is empty.
func (s *Snapshot) awaitImages(ctx context.Context, store ImageStore, archives []containerd.Archive) error {
	timeout := 10 * time.Second
	if store.Watched {
		timeout = importTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
	defer cancel()
	return await.Success(ctx, func() error {
		reply, err := s.Exec(ctx, remote.Command{Script: script("containerd") + `list_images "$socket"`, Vars: Vars{"socket": store.Socket}})
		if err != nil {
			return err
		}
		have, err := containerd.ParseImages(reply)
		for _, archive := range archives {
			if missing := have.Missing(archive); err == nil && len(missing) > 0 {
				return fmt.Errorf("containerd didn't load %s from %s: check that it is for this host's architecture", missing[0], archive.Path)
			}
		}
		return err
	})
}
