package containerd

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields in containerd's ListImagesResponse, Image, label and Descriptor.
const (
	responseImages = 1

	imageName, imageLabels, imageTarget = 1, 2, 3
	labelName, labelValue               = 1, 2
	targetDigest                        = 2
)

const (
	// grpcPrefix is the size of what comes before a message: a flag and the message's length.
	grpcPrefix = 5
	// pinLabel makes the kubelet's garbage collection leave an image alone.
	pinLabel = "io.cri-containerd.pinned"
)

// Images are the images that a runtime has, by name.
type Images map[string]storedImage

type storedImage struct {
	digest string
	pinned bool
}

// ParseImages reads containerd's gRPC reply to a request for its images, in base64.
func ParseImages(reply string) (Images, error) {
	data, err := base64.StdEncoding.DecodeString(reply)
	if err != nil || len(data) < grpcPrefix || int(binary.BigEndian.Uint32(data[1:])) != len(data)-grpcPrefix {
		return nil, errors.New("containerd doesn't list its images")
	}
	images := Images{}
	for _, image := range message(data[grpcPrefix:]).all(responseImages) {
		pinned := slices.ContainsFunc(image.all(imageLabels), func(label message) bool {
			return string(label.one(labelName)) == pinLabel && string(label.one(labelValue)) == "pinned"
		})
		images[string(image.one(imageName))] = storedImage{string(image.one(imageTarget).one(targetDigest)), pinned}
	}
	return images, nil
}

// Missing returns the names of the archive's images that the runtime lacks, has with other content, or hasn't pinned.
func (have Images) Missing(archive Archive) []string {
	var missing []string
	for _, image := range archive.Images {
		// The CRI gives each image a second name, which is the digest of its config.
		stored := have[image.Name]
		if !stored.pinned || stored.digest != image.Digest && stored.digest != have[image.Digest].digest {
			missing = append(missing, image.Name)
		}
	}
	return missing
}

// message is a protobuf message, or a string in one.
type message []byte

// all returns the values of a field that holds strings or messages.
func (m message) all(field protowire.Number) []message {
	var values []message
	for {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			return values
		}
		if number == field && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(m[protowire.SizeTag(number):])
			values = append(values, value)
		}
		m = m[size:]
	}
}

func (m message) one(field protowire.Number) message {
	if values := m.all(field); len(values) > 0 {
		return values[0]
	}
	return nil
}
