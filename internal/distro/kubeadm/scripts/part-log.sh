# Functions that find and read the logs of the control plane's parts.

# part_logs PART: lists a part's logs, oldest first. Each start of the part has its own.
part_logs() {
	pod_logs=$(sed -n 's/^podLogsDir: *//p' /var/lib/kubelet/config.yaml 2>/dev/null) || :
	# shellcheck disable=SC2086 # The part may be a pattern.
	ls -tr "${pod_logs:-/var/log/pods}"/kube-system_$1-*/$1/*.log 2>/dev/null || :
}

# part_log PART: prints a part's latest log. A program may print its error first, and then its whole usage, which is left out.
part_log() {
	log=$(part_logs "$1" | tail -n 1)
	if [ -s "$log" ]; then cut -d ' ' -f 4- "$log" | grep -v -e '^[[:space:]]' -e '^$' || :; fi
}
