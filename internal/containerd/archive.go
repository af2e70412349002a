package containerd

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/distribution/reference"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// nameAnnotation holds an image's full name in an OCI index.
const nameAnnotation = "io.containerd.image.name"

// Archive is a tar file of images, as `ctr images export` and `docker save` write it.
type Archive struct {
	Path   string
	Images []Image
}

// Image is one named image in an archive.
type Image struct {
	Name string
	// Digest is that of its manifest or index or, in Docker's older format, of its config.
	Digest string
}

// ID returns a short name that changes when the archive's images do.
func (a Archive) ID() string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, a.Images))) }

// Names returns the names of the archive's images.
func (a Archive) Names() []string {
	names := make([]string, len(a.Images))
	for i, image := range a.Images {
		names[i] = image.Name
	}
	return names
}

// ReadArchive lists the images in a local archive. It skips the layers, so it is quick for any size.
func ReadArchive(name string) (Archive, error) {
	file, err := os.Open(name)
	if err != nil {
		return Archive{}, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	images, err := listImages(tar.NewReader(file))
	if err == nil && len(images) == 0 {
		err = errors.New("it holds no image with a full name: save the images by name, not by ID")
	}
	if err != nil {
		return Archive{}, fmt.Errorf("image archive %s: %w", name, err)
	}
	return Archive{name, images}, nil
}

// dockerImage is an item of manifest.json.
type dockerImage struct {
	Config   string
	RepoTags []string
}

func listImages(archive *tar.Reader) ([]Image, error) {
	var (
		index  oci.Index
		docker []dockerImage
	)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("it is not a whole, uncompressed tar file: %w", err)
		}
		switch path.Clean(header.Name) {
		case oci.ImageIndexFile:
			err = json.NewDecoder(archive).Decode(&index)
		case "manifest.json":
			err = json.NewDecoder(archive).Decode(&docker)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", header.Name, err)
		}
	}
	// An archive may have both lists, and containerd then reads the index.
	if len(index.Manifests) > 0 {
		return ociImages(index), nil
	}
	return dockerImages(docker)
}

func ociImages(index oci.Index) []Image {
	var images []Image
	for _, manifest := range index.Manifests {
		name := manifest.Annotations[nameAnnotation]
		if name == "" {
			name = manifest.Annotations[oci.AnnotationRefName] // This may be only a tag.
		}
		if _, err := reference.ParseNamed(name); err == nil {
			images = append(images, Image{name, manifest.Digest.String()})
		}
	}
	return images
}

func dockerImages(list []dockerImage) ([]Image, error) {
	var images []Image
	for _, image := range list {
		// The config's file is named after its digest.
		digest := "sha256:" + strings.TrimPrefix(strings.TrimSuffix(path.Base(image.Config), ".json"), "sha256:")
		for _, tag := range image.RepoTags {
			name, err := reference.ParseDockerRef(tag)
			if err != nil {
				return nil, fmt.Errorf("image %q: %w", tag, err)
			}
			images = append(images, Image{name.String(), digest})
		}
	}
	return images, nil
}
