# kubeadm's functions for restore.sh.
. parts.sh
. restore.sh
: "${bin?}" "${cri_socket?}" "${config?}"
PATH=$bin:$PATH
manifests=/etc/kubernetes/manifests stopped_manifests=/var/lib/nodectl/stopped
control_plane='kube-apiserver kube-controller-manager kube-scheduler etcd'

manifest_flag() { sed -n "s/^ *- ['\"]\\{0,1\\}--$1=\\([^'\"]*\\).*/\\1/p" "$manifest" | tail -n 1; }

# find_etcd [MANIFEST]: it takes etcd's programs out of the image that the manifest names, so that they have the right version.
find_etcd() {
	manifest=${1:-$manifests/etcd.yaml}
	[ -e "$manifest" ] || manifest=$stopped_manifests/etcd.yaml
	[ -e "$manifest" ] || fail "$manifests/etcd.yaml is missing: put it back and run again"
	etcd_name=$(manifest_flag name) etcd_peer=$(manifest_flag initial-advertise-peer-urls) etcd_dir=$(manifest_flag data-dir)
	if [ -z "$etcd_name" ] || [ -z "$etcd_peer" ] || [ -n "$(manifest_flag wal-dir)" ] || ! grep -qF "path: $etcd_dir" "$manifest"; then
		fail "$manifest must set --name and --initial-advertise-peer-urls, mount --data-dir from the same path on the host, and set no --wal-dir"
	fi
	image=$(sed -n 's/^ *image: *//p' "$manifest" | tr -d "'\"" | head -n 1)
	programs=$work/programs-$(printf %s "$image" | cksum | cut -d' ' -f1)
	etcd=$programs/etcd
	[ -d "$programs" ] || copy_etcd_programs
}

copy_etcd_programs() {
	private_dir "$work"
	rm -rf -- "$programs.new"
	mkdir -- "$programs.new"
	case $cri_socket in
	*containerd*)
		set -- ctr --address "${cri_socket#unix://}" --namespace k8s.io images
		root=$(mktemp -d -p /run nodectl.XXXXXX)
		quietly "$@" mount "$image" "$root"
		for program in etcd etcdutl etcdctl; do
			for dir in usr/bin usr/local/bin; do cp -- "$root/$dir/$program" "$programs.new/" 2>/dev/null || :; done
		done
		quietly "$@" unmount --rm "$root"
		rmdir -- "$root" 2>/dev/null || :
		[ -x "$programs.new/etcd" ] || fail "can't copy etcd out of the image $image"
		;;
	*)
		for program in etcd etcdutl; do
			ln -s -- "$(command -v $program)" "$programs.new/$program" 2>/dev/null ||
				fail "only containerd can give nodectl the programs in etcd's image: install etcd and etcdutl of the same version as $image on this host"
		done
		;;
	esac
	mv -T -- "$programs.new" "$programs"
}

# build_member DIR: the images of etcd 3.5 have only etcdctl. A new cluster token keeps the old members out.
build_member() {
	tool=$programs/etcdutl
	[ -e "$tool" ] || tool=$programs/etcdctl
	rm -rf -- "$1"
	quietly "$tool" snapshot restore "$work/backup/etcd-snapshot.db" --data-dir "$1" --name "$etcd_name" \
		--initial-cluster "$etcd_name=$etcd_peer" --initial-advertise-peer-urls "$etcd_peer" --initial-cluster-token "$(cat /proc/sys/kernel/random/uuid)"
}

stage_member() { build_member "$1"; }

# seed_host: kubeadm init keeps the keys that it finds, and makes this host's certificates from them.
seed_host() {
	put "$work/kubeadm.yaml" 600 "$config"
	quietly kubeadm config images pull --config "$work/kubeadm.yaml"
	put /var/lib/kubelet/nodectl-unfinished 600 init
	mkdir -p /etc/kubernetes/pki
	cp -R --preserve=mode -- "$work/backup/pki/." /etc/kubernetes/pki/
	quietly kubeadm init phase etcd local --config "$work/kubeadm.yaml"
	mv -- $manifests/etcd.yaml "$work/etcd.yaml"
	find_etcd "$work/etcd.yaml"
	place_member
	rm -rf -- "$work"
}

# move_manifests FROM TO
move_manifests() {
	for part in $control_plane; do
		if [ -e "$1/$part.yaml" ]; then mv -f -- "$1/$part.yaml" "$2/"; fi
	done
}

stop_control_plane() {
	private_dir $stopped_manifests
	# shellcheck disable=SC2086 # It is a list.
	stop_parts $control_plane
	move_manifests $manifests $stopped_manifests
}

start_control_plane() {
	move_manifests $stopped_manifests $manifests
	rmdir $stopped_manifests 2>/dev/null || :
	systemctl stop kubelet.service
	start_kubelet
}

await_control_plane() {
	old_logs=$(part_logs '*')
	await_parts etcd kube-apiserver
}
