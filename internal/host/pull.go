package host

import (
	"context"
	"encoding/base64"

	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/remote"
)

// PullImages pulls, side by side, those of the images that containerd lacks.
// A failed pull is no error, because the program that needs the image tries again and reports it.
func (s *Snapshot) PullImages(ctx context.Context, cri CRI, images []string) error {
	pull := remote.Command{Script: script("pull"), Vars: Vars{"socket": cri.Socket}}
	for _, image := range images {
		pull.Args = append(pull.Args, base64.StdEncoding.EncodeToString(containerd.ImageRequest(image)))
	}
	_, err := s.Change(ctx, pull)
	return err
}
