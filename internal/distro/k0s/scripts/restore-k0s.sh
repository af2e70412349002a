# k0s's functions for restore.sh.
. k0s.sh
. restore.sh
: "${settings?}" "${member_name?}" "${peer_address?}"
guard=/etc/systemd/system/$service.d/nodectl-restoring.conf

find_etcd() {
	etcd_name=${member_name:-$(cat /proc/sys/kernel/hostname)} etcd_dir=$data/etcd
	etcd=$(PATH=$data/bin:$PATH command -v etcd) || fail "there is no etcd in $data/bin"
	peer_address=${peer_address:-$("$k0s" config create | sed -n 's/^ *peerAddress: *//p' | tr -d "'\"")}
	case $peer_address in *:*) etcd_peer="https://[$peer_address]:2380" ;; *) etcd_peer=https://$peer_address:2380 ;; esac
}

# k0s_restore DATA_DIR: k0s gives the new member the address in the backup's config, so that must be this host's config.
# k0s must be stopped: while it runs, its commands use its own data directory, whatever --data-dir says.
k0s_restore() {
	if [ -e "$work/backup/etcd-snapshot.db" ]; then printf '%s\n' "${settings:-{\}}" >"$work/backup/k0s.yaml"; fi
	(cd "$work/backup" && tar -c -I 'gzip -1' -f "$work/backup.tar.gz" -- *)
	quietly env TMPDIR="$work" "$k0s" restore --data-dir "$1" --config-out "$work/k0s.yaml" "$work/backup.tar.gz"
	rm -- "$work/backup.tar.gz"
}

# stage_member: nothing can be done while k0s runs.
stage_member() { :; }

build_member() {
	rm -rf -- "$1"
	k0s_restore "$1"
	mv -T -- "$1/etcd/member" "$1/member"
}

seed_host() {
	activate "$k0s"
	put "$data/nodectl-unfinished" 600 init
	k0s_restore "$data"
	rm -rf -- "$work"
}

# stop_control_plane: without its data, k0s would start an empty cluster, and the kubelets would then stop all their pods.
stop_control_plane() {
	put "$guard" 644 "[Unit]
AssertPathExists=!$restoring
"
	systemctl daemon-reload
	systemctl stop "$service"
}

start_control_plane() {
	rm -f -- "$guard"
	rmdir -- "${guard%/*}" 2>/dev/null || :
	systemctl daemon-reload
	systemctl reset-failed "$service" 2>/dev/null || :
	systemctl start "$service" || fail_with_log "$service" "k0s didn't start"
}

await_control_plane() { wait_until_up; }
