# Lets the kubelet collect the images that a note names, except those in the arguments, and removes the note.
. change.sh
: "${socket?}" "${note?}"
[ -e "$note" ] || exit 0
have=$(ctr -a "$socket" -n k8s.io images list -q)
while read -r image; do
	case " $* " in *" $image "*) continue ;; esac
	if printf '%s\n' "$have" | grep -qxF -- "$image"; then quietly ctr -a "$socket" -n k8s.io images label "$image" io.cri-containerd.pinned=; fi
done <"$note"
rm -- "$note"
