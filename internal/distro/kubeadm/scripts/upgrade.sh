# Functions that do the work of the control-plane phase of `kubeadm upgrade`, with one restart for all parts and the kubelet.
. pull.sh
. local-etcd.sh
: "${node?}" "${upgrades_etcd?}" "${renews?}" "${scratch?}" "${kubeconfig?}"
manifests=/etc/kubernetes/manifests
# While this note exists, the host counts as not upgraded. It holds the API server's old image. Any kubeadm reset deletes it.
upgrade_note=/var/lib/kubelet/nodectl-upgrading
# What a rollback needs for etcd is not in the journal. etcd's data may be too new for its old version by the time of a later run.
old_etcd='' etcd_dir=''

# replace_control_plane: starts the new parts under the new kubelet, or else the old ones under the old kubelet.
replace_control_plane() {
	trap 'set +e; roll_back; rm -rf $scratch' EXIT
	[ -e $upgrade_note ] || put $upgrade_note 600 "image: $(image_in $manifests/kube-apiserver.yaml)
"
	use_new_kubeadm
	put "$scratch/phase.yaml" 600 "$phase_config"
	pull_images "$scratch/phase.yaml"
	render_manifests
	[ -z "$renews" ] || quietly kubeadm certs renew all --config "$scratch/phase.yaml"
	data_to_copy=$(etcd_data_at_risk)

	set -- kube-apiserver kube-controller-manager kube-scheduler
	if [ -e $manifests/etcd.yaml ]; then set -- etcd "$@"; fi # A new kubelet would restart it anyway.
	on_undo restart_kubelet "$@"
	journaled "$bin/kubelet" activate "$bin/kubelet"
	# A kubelet that saw the new manifests would begin its own, slow restart.
	systemctl stop kubelet.service
	install_manifests
	stop_parts "$@"
	copy_etcd_data "$data_to_copy"
	start_kubelet
	# shellcheck disable=SC2034 # await_part reads it. The kubelet may have to pull an image that kubeadm didn't.
	start_timeout=120
	if [ "$1" = etcd ]; then await_part etcd; fi
	keep_new_etcd
	await_parts "$@"

	close_journal
	activate "$bin/kubectl"
	await_mirror_pod
}

# image_in MANIFEST: prints the image that is named like the part, or else the first. A patch may have added others.
image_in() {
	images=$(sed -n 's/^ *-\{0,1\} *image: *//p' "$1" | tr -d "'\"")
	{ echo "$images" | grep -F -- "$(basename "$1" .yaml)" || echo "$images"; } | head -n 1
}

tag_in() { image_in "$1" | sed 's/@.*//; s/.*://'; }

# render_manifests: has kubeadm write the new manifests in the scratch directory. Like kubeadm, it never takes etcd to an older version.
render_manifests() {
	export KUBEADM_INIT_DRYRUN_DIR="$scratch"
	quietly kubeadm init phase control-plane all --dry-run --config "$scratch/phase.yaml"
	[ -n "$upgrades_etcd" ] || return 0
	quietly kubeadm init phase etcd local --dry-run --config "$scratch/phase.yaml"
	{ tag_in $manifests/etcd.yaml; tag_in "$scratch/etcd.yaml"; } | sort -VC || rm "$scratch/etcd.yaml"
}

install_manifests() {
	for part in kube-apiserver kube-controller-manager kube-scheduler; do
		put $manifests/$part.yaml 600 "$(cat "$scratch/$part.yaml")
"
	done
	[ -e "$scratch/etcd.yaml" ] || return 0
	old_etcd=$(cat $manifests/etcd.yaml)
	put_etcd_manifest "$(cat "$scratch/etcd.yaml")"
}

# shellcheck disable=SC2034 # put reads it.
put_etcd_manifest() (
	journaling=''
	put $manifests/etcd.yaml 600 "$1
"
)

# etcd_data_at_risk: prints etcd's directory if a new version could make the only member's data unreadable for the old one.
# One of several members must never go back to a copy, because it would forget what it has promised the others.
etcd_data_at_risk() {
	[ -e "$scratch/etcd.yaml" ] && [ "$(tag_in $manifests/etcd.yaml)" != "$(tag_in "$scratch/etcd.yaml")" ] || return 0
	members=$(local_etcd /etc/kubernetes/pki/etcd/ca.crt /etc/kubernetes/pki/etcd/healthcheck-client cluster/member/list -m 10) || fail "etcd doesn't list its members"
	# shellcheck disable=SC2034 # part_flag reads it.
	pid=$(part_pid etcd)
	if [ "$(printf '%s\n' "$members" | grep -o peerURLs | wc -l)" = 1 ] && [ -z "$(part_flag wal-dir '')" ]; then part_flag data-dir ''; fi
}

# copy_etcd_data DIR: copies the data of a stopped etcd, if there is a directory.
copy_etcd_data() {
	[ -n "$1" ] && [ -d "$1/member" ] || return 0
	rm -rf -- "$1/member.before-upgrade" "$1/member.failed-upgrade"
	cp -a --reflink=auto -- "$1/member" "$1/member.before-upgrade" || { rm -rf -- "$1/member.before-upgrade"; fail "can't copy etcd's data in $1"; }
	etcd_dir=$1
}

# keep_new_etcd: an etcd that has been healthy is not rolled back, as with kubeadm. The old API server can use it.
keep_new_etcd() {
	old_etcd=''
	[ -z "$etcd_dir" ] || rm -rf -- "$etcd_dir/member.before-upgrade"
	etcd_dir=''
}

# roll_back: undoes the upgrade. etcd gets the copy of its data only if its old version doesn't come up without it.
roll_back() {
	[ -z "$old_etcd" ] || put_etcd_manifest "$old_etcd"
	undo_after_failure
	[ -n "$etcd_dir" ] || return 0
	if undo_is_pending && ! part_works etcd; then
		(stop_parts etcd) && sync -f -- "$etcd_dir" && mv -T -- "$etcd_dir/member" "$etcd_dir/member.failed-upgrade" &&
			mv -T -- "$etcd_dir/member.before-upgrade" "$etcd_dir/member" || return
		undo_after_failure
	fi
	rm -rf -- "$etcd_dir/member.before-upgrade"
}

# await_mirror_pod: waits until the API shows this host's new API server. kubeadm goes by that to upgrade the add-ons after the last controller.
await_mirror_pod() {
	tag=$(tag_in $manifests/kube-apiserver.yaml) deadline=$(($(date +%s) + 180))
	until "$bin/kubectl" --kubeconfig "$kubeconfig" --cache-dir "$scratch" --request-timeout 5s --namespace kube-system \
		get pod "kube-apiserver-$node" -o 'jsonpath={.spec.containers[*].image}' 2>/dev/null | grep -qwF -- "$tag"; do
		[ "$(date +%s)" -lt $deadline ] || fail_with_log kubelet.service "the API doesn't show the new pod kube-apiserver-$node"
		sleep 0.3
	done
}
