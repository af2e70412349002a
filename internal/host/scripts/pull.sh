# Pulls the images that containerd lacks, side by side. Each argument is a request that names one, in base64.
# It asks the CRI, as the kubelet does, so that the same mirrors and credentials apply.
. change.sh
. containerd.sh
: "${socket?}"

ask() { printf %s "$1" | base64 -d | grpc_send "$socket" "runtime.v1.ImageService/$2" -m "$3"; }

for request; do
	# For a missing image, the reply is only gRPC's prefix of five bytes.
	[ "$(ask "$request" ImageStatus 10 | wc -c)" -gt 5 ] || ask "$request" PullImage 900 >/dev/null 2>&1 &
done
wait
