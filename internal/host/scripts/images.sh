# Loads an image archive into containerd, and pins the images in the arguments. A note with their names replaces the archive.
. change.sh
: "${socket?}" "${archive?}" "${note?}"
trap 'rm -f -- "$archive"' EXIT
quietly ctr -a "$socket" -n k8s.io images import "$archive"
put "$note" 644 "$(printf '%s\n' "$@")
"
for image; do quietly ctr -a "$socket" -n k8s.io images label "$image" io.cri-containerd.pinned=pinned; done
