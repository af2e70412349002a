package containerd

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields in the CRI's ImageStatusRequest and PullImageRequest, and in its ImageSpec.
const requestSpec, specImage = 1, 1

// ImageRequest returns a gRPC request that names an image. The CRI takes it for both ImageStatus and PullImage.
func ImageRequest(image string) []byte {
	field := func(number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	request := field(requestSpec, field(specImage, []byte(image)))
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(request))), request...)
}
