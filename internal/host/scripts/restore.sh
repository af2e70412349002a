# Functions that restore a controller's etcd. Each is safe to run again. The distribution's script starts with change.sh, and defines these:
#
#   find_etcd            sets etcd_name, etcd_peer and etcd_dir, and etcd to the path of the program
#   build_member DIR     makes DIR/member from the unpacked backup
#   stage_member DIR     does that while the control plane still runs, if it can
#   seed_host            gives a new host the backup's keys and data
#   stop_control_plane   stops it, also across a reboot
#   start_control_plane  starts it, and restarts the kubelet if there is one
#   await_control_plane  waits until its API server is ready
. local-etcd.sh
. space.sh
: "${old_data?}" "${ca?}" "${pair?}"
work=/var/lib/nodectl/restore restoring=/var/lib/nodectl/restoring
etcd='' etcd_name='' etcd_peer='' etcd_dir=''

private_dir() { mkdir -p -- "$1" && chmod 700 -- "$1"; }

# receive_backup DATABASE_SIZE: unpacks stdin. The database is then there twice, and once more if it moves to another disk.
receive_backup() {
	rm -rf -- "$work"
	private_dir "$work"
	need_space "$work" $((3 * $1))
	mkdir "$work/backup"
	if ! (cd "$work/backup" && tar -xzmf - && sha256sum --check --quiet --strict SHA256SUMS >&2); then
		rm -rf -- "$work"
		fail "the backup didn't arrive whole"
	fi
}

# stage_restore HAS_BACKUP: does all that it can before anything is stopped. It prints etcd's address for its peers.
stage_restore() {
	private_dir "$work"
	find_etcd
	quietly "$etcd" --version
	[ -z "$1" ] || stage_member "$work/built"
	echo "$etcd_peer"
}

# put_api_files [PATH TEXT REPLACES]...: writes each file that is missing, or that is to be replaced.
put_api_files() {
	while [ $# -gt 0 ]; do
		if [ ! -e "$1" ] || { [ -n "$3" ] && [ "$(cat -- "$1"; echo .)" != "$2." ]; }; then
			back_up "$1"
			put "$1" 640 "$2"
		fi
		shift 3
	done
}

# set_aside COMMAND...: moves or copies etcd's data to a new directory.
set_aside() {
	[ -d "$etcd_dir/member" ] || return 0
	db=$etcd_dir/member/snap/db
	[ ! -e "$db" ] || flock -w 30 "$db" true || fail "an etcd is still using $etcd_dir: stop it and run again"
	private_dir "$old_data"
	if [ "$1" != mv ] || [ "$(stat -c %d -- "$old_data")" != "$(stat -c %d -- "$etcd_dir/member")" ]; then
		need_space "$old_data" "$(du -sb -- "$etcd_dir/member" | cut -f1)"
	fi
	aside=$(mktemp -d -- "$old_data/$(date -u +%Y%m%dT%H%M%SZ).XXXX")
	"$@" -- "$etcd_dir/member" "$aside/member"
	sync -f -- "$aside"
}

# stop_for_restore KEEPS_DATA
stop_for_restore() {
	find_etcd
	[ -z "$1" ] || [ -d "$etcd_dir/member/wal" ] || fail "$etcd_dir holds no data of etcd's"
	[ -e $restoring ] || put $restoring 600 stopped
	stop_control_plane
	if [ -n "$1" ]; then
		set_aside cp -a
	else
		set_aside mv
		put $restoring 600 set-aside
	fi
}

# place_member: moves the backup's data into etcd's directory. etcd never sees half of it.
place_member() {
	[ -d "$work/built/member" ] || build_member "$work/built"
	set_aside mv
	private_dir "$etcd_dir"
	rm -rf -- "$etcd_dir/.member.nodectl"
	mv -T -- "$work/built/member" "$etcd_dir/.member.nodectl"
	sync -f -- "$etcd_dir"
	mv -T -- "$etcd_dir/.member.nodectl" "$etcd_dir/member"
	if command -v restorecon >/dev/null; then restorecon -R "$etcd_dir"; fi
}

etcd_answers() { local_etcd "$ca" "$pair" maintenance/status -m 2 >/dev/null 2>&1; }

# run_etcd_once FLAG...: runs etcd until it serves. The flags act only this once, so they never get into the service's own settings.
run_etcd_once() {
	certificates=${ca%/*}
	! etcd_answers || fail "an etcd is still running on this host: stop it and run again"
	env -i "$etcd" --name "$etcd_name" --data-dir "$etcd_dir" --quota-backend-bytes -1 \
		--listen-client-urls https://127.0.0.1:2379 --advertise-client-urls https://127.0.0.1:2379 \
		--listen-peer-urls "$etcd_peer" --initial-advertise-peer-urls "$etcd_peer" \
		--client-cert-auth --trusted-ca-file "$ca" --cert-file "$certificates/server.crt" --key-file "$certificates/server.key" \
		--peer-client-cert-auth --peer-trusted-ca-file "$ca" --peer-cert-file "$certificates/peer.crt" --peer-key-file "$certificates/peer.key" \
		"$@" >"$work/etcd.log" 2>&1 </dev/null 9>&- &
	etcd_pid=$! deadline=$(($(date +%s) + 600)) served=''
	while kill -0 $etcd_pid 2>/dev/null && [ "$(date +%s)" -lt $deadline ]; do
		if etcd_answers; then served=yes; break; fi
		sleep 0.1
	done
	kill $etcd_pid 2>/dev/null || :
	wait $etcd_pid 2>/dev/null || :
	[ -n "$served" ] || fail "etcd didn't come up: $(tail -n 5 "$work/etcd.log")"
}

# start_alone FROM_BACKUP: starts the only member of etcd. It prints the time at which the control plane was started.
start_alone() {
	find_etcd
	if [ -n "$1" ]; then place_member; else run_etcd_once --force-new-cluster; fi
	began=$(date +%s%N)
	start_control_plane
	rm -f $restoring
	echo "$began"
}

# start_learner OTHER_MEMBERS: fetches the cluster's data, and returns once the service's own etcd runs with it. It prints the same time.
start_learner() {
	find_etcd
	run_etcd_once --initial-cluster "$1,$etcd_name=$etcd_peer" --initial-cluster-state existing
	began=$(date +%s%N) deadline=$(($(date +%s) + 300))
	start_control_plane
	until etcd_answers; do
		[ "$(date +%s)" -lt $deadline ] || fail "etcd has fetched the cluster's data, but didn't start with the control plane"
		sleep 0.1
	done
	echo "$began"
}

finish_restore() {
	rm -rf -- $restoring $work
	await_control_plane
}
