# Functions that restart the kubelet and parts of the control plane: etcd, kube-apiserver, kube-controller-manager and kube-scheduler.
# A running kubelet takes up to a minute to notice, stop and start a part. One that has just started takes a second or two.
. journal.sh
. part-log.sh

# restart_kubelet [PART]...: restarts the kubelet and these parts, and waits until they work. It sets stopped to the time in between.
restart_kubelet() {
	on_undo restart_kubelet "$@"
	stop_parts "$@"
	start_kubelet
	await_parts "$@"
}

# stop_parts [PART]...: stops the kubelet, and then these parts. The API server stops first, and always with etcd, or its requests would hang.
stop_parts() {
	systemctl stop kubelet.service
	stopped=$(date +%s%N)
	for part in $(with_api_server "$@"); do stop_part "$part"; done
	old_logs=$(part_logs '*')
}

with_api_server() {
	case " $* " in *" etcd "* | *" kube-apiserver "*) echo kube-apiserver ;; esac
	for part; do [ "$part" = kube-apiserver ] || echo "$part"; done
}

# stop_part PART: lets a part finish its requests. The API server would also wait for every watch to end, which
# takes until it is killed. So it gets only a moment once it stops listening.
stop_part() {
	pid=$(part_pid "$1")
	[ -n "$pid" ] || return 0
	# An API server that is still waiting for etcd has no requests, and would keep listening.
	if [ "$1" = kube-apiserver ] && ! part_is_healthy "$1"; then tries=10; else tries=300; fi
	kill "$pid" 2>/dev/null || :
	while listens && [ $((tries -= 1)) -gt 0 ]; do sleep 0.1; done
	if [ "$1" = kube-apiserver ]; then tries=10; else tries=100; fi
	while [ -d "/proc/$pid" ]; do
		[ $((tries -= 1)) != 0 ] || kill -KILL "$pid" 2>/dev/null || :
		[ $tries -gt -300 ] || fail "$1 (process $pid) doesn't stop"
		sleep 0.1
	done
}

listens() { ss -Hltnp | grep -q "pid=$pid,"; }

# start_kubelet: the kubelet's health port can be moved or closed, but one that has read its flags and config listens somewhere.
start_kubelet() {
	systemctl daemon-reload
	systemctl reset-failed kubelet.service 2>/dev/null || :
	systemctl start kubelet.service || fail_with_log kubelet.service "the kubelet didn't start"
	await kubelet.service 120 listens
}

# await_parts [PART]...: waits until the parts that stop_parts stopped are healthy. etcd needs its quorum for that, and comes first.
await_parts() {
	case " $* " in *" etcd "*) await_part etcd ;; esac
	for part in $(with_api_server "$@"); do [ "$part" = etcd ] || await_part "$part"; done
}

# await_part PART: fails with the part's log once it has stopped twice, or hasn't started in start_timeout seconds.
# The kubelet starts it the second time at once.
await_part() {
	began=$(date +%s) absent=0 first_log=
	until part_works "$1"; do
		if [ -n "$pid" ]; then absent=0; else absent=$((absent + 1)); fi
		# The kubelet soon deletes the log of the first start.
		log=$(new_logs "$1" | tail -n 1) waited=$(($(date +%s) - began))
		first_log=${first_log:-$log}
		if [ "$log" = "$first_log" ] && [ $waited -lt "${start_timeout:-30}" ]; then absent=0; fi
		[ $absent -lt 8 ] || fail_with_part_log "$1" "$1 doesn't stay up"
		[ $waited -lt 240 ] || fail_with_part_log "$1" "$1 didn't become healthy in time"
		sleep 0.2
	done
}

part_works() { pid=$(part_pid "$1") && [ -n "$pid" ] && part_is_healthy "$1"; }

# part_pid PART: prints the process of a part's static pod. Other pods may run the same program, but their UIDs have dashes.
part_pid() {
	grep -lsxF "$(printf %.15s "$1")" /proc/[0-9]*/comm | while IFS=/ read -r _ _ candidate _; do
		if grep -qs "/pods/[0-9a-f]*/containers/$1/" "/proc/$candidate/mountinfo"; then echo "$candidate"; break; fi
	done
}

# part_flag NAME DEFAULT: prints the first value of a flag of the process in pid.
part_flag() {
	value=$(tr '\0' '\n' <"/proc/$pid/cmdline" | sed -n "s/^--$1=//p" | tail -n 1)
	value=${value%%,*}
	echo "${value:-$2}"
}

# part_is_healthy PART: asks the process in pid. It is on this host, so its certificate needn't be checked.
part_is_healthy() {
	pair=/etc/kubernetes/pki/apiserver-kubelet-client
	case $1 in
	etcd) pair=/etc/kubernetes/pki/etcd/healthcheck-client url=$(part_flag listen-client-urls https://127.0.0.1:2379)/health ;;
	kube-apiserver) url=$(part_url 6443)/readyz ;;
	kube-controller-manager) url=$(part_url 10257)/healthz ;;
	kube-scheduler) url=$(part_url 10259)/healthz ;;
	esac
	if [ -e $pair.crt ]; then set -- --cert $pair.crt --key $pair.key; else set --; fi
	curl -gfsk --noproxy '*' -m 2 -o /dev/null "$@" "$url"
} 2>/dev/null

part_url() {
	address=$(part_flag bind-address 0.0.0.0)
	case $address in 0.0.0.0 | ::) address=localhost ;; *:*) address=[$address] ;; esac
	echo "https://$address:$(part_flag secure-port "$1")"
}

new_logs() { part_logs "$1" | grep -vxF -e "$old_logs" || :; }

# fail_with_part_log PART MESSAGE: a part that never started has no log, and the kubelet's tells why.
fail_with_part_log() {
	log=$(new_logs "$1" | tail -n 1)
	[ -s "$log" ] || fail_with_log kubelet.service "$2"
	fail "$2; its log says:
$(part_log "$1" | cut -c 1-400 | tail -n 10)"
}
