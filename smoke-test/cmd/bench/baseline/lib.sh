# Starts the scripts that follow kubeadm's documentation. They run on the workstation.
# controllers and workers are lists of addresses.
# shellcheck disable=SC2029 # The commands are put together on the workstation.
set -eu
: "${controllers?}" "${workers?}" "${version?}" "${release?}"
first=${controllers%% *}
# shellcheck disable=SC2034 # The scripts use it.
others=${controllers#"$first"}

# on HOST COMMAND: runs a command, which ends at its first failure.
on() { ssh -n "root@$1" "set -e; $2" >&2; }

# at_once HOSTS FUNCTION: calls a function for all hosts in parallel.
at_once() {
	pids=
	for host in $1; do
		"$2" "$host" &
		pids="$pids $!"
	done
	for pid in $pids; do wait "$pid"; done
}

# fetch PROGRAM...: prints the command that downloads programs of the version.
fetch() {
	for program; do
		echo "curl -fsS -o /usr/bin/$program.new $release/$version/bin/linux/\$(dpkg --print-architecture)/$program"
		echo "chmod +x /usr/bin/$program.new; mv /usr/bin/$program.new /usr/bin/$program"
	done
}

# phase NAME: prints how long it took since the last call, in the form of nodectl's progress lines.
phase_began=$(date +%s%N)
phase() {
	now=$(date +%s%N)
	tenths=$(((now - phase_began) / 100000000)) phase_began=$now
	echo "$1: 1/1, $((tenths / 10)).$((tenths % 10))s"
}
