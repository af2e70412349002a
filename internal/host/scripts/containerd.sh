# Functions that ask containerd. They use curl, which starts many times faster than containerd's own tools.

# grpc SOCKET METHOD [CURL_OPTION]...: calls a method with an empty message, and prints the reply.
grpc() { printf '\0\0\0\0\0' | grpc_send "$@"; }

# grpc_send SOCKET METHOD [CURL_OPTION]...: calls a method with the request on stdin, and prints the reply.
grpc_send() {
	grpc_socket=$1 grpc_method=$2
	shift 2
	curl -sS -m 10 --noproxy '*' --http2-prior-knowledge --unix-socket "$grpc_socket" --data-binary @- \
		-H 'content-type: application/grpc' -H 'te: trailers' -H 'containerd-namespace: k8s.io' "$@" "http://localhost/$grpc_method"
}

list_images() { grpc "$1" containerd.services.images.v1.Images/List | base64; }

# await_cri UNIT SOCKET: waits until containerd serves the kubelet. With a config that its CRI refuses, containerd still runs.
await_cri() {
	refusals=0
	await "$1" 120 cri_answers "$2"
	case $cri_reply in *'grpc-status: 0'*) return ;; esac
	# That line of the log may be far from its end.
	refusal=$(journalctl -u "$1" -n 1000 --no-pager -o cat 2>/dev/null | grep 'failed to load plugin.*cri' | tail -n 1 | cut -c 1-600)
	fail "containerd runs, but without the CRI that the kubelet needs: ${refusal:-$(log_tail "$1")}"
}

# cri_answers SOCKET: succeeds once the CRI is ready, or containerd has said several times that it has none.
# For a method that it doesn't have, it may also cut the request off, which is curl's error 92.
cri_answers() {
	cri_reply=$(grpc "$1" runtime.v1.RuntimeService/Version -D - -o /dev/null) || cri_reply="error $?"
	case $cri_reply in
	*'grpc-status: 0'*) ;;
	*'grpc-status: 12'* | 'error 92') [ $((refusals += 1)) -ge 10 ] ;;
	*) return 1 ;;
	esac
}

# check_config PROGRAM FILE NAME EXPECTED: has containerd read a config, if containerd is installed.
# Each line of EXPECTED must be in the settings that result. They may hold passwords, and are never shown.
check_config() {
	program=$(command -v "$1" || command -v containerd) || return 0
	if ! settings=$("$program" --config "$2" config dump 2>&1); then
		fail "containerd refuses $3, so the old one stays: $(printf '%s\n' "$settings" | tail -n 1 | cut -c 1-600)"
	fi
	printf '%s\n' "$4" | while read -r value; do
		case $settings in *"$value"*) ;; *) fail "containerd ignores the setting for $value in $3: check whether a file under its imports replaces the CRI's section" ;; esac
	done
}

# remove_runtime_file PATH: even an empty directory would hide containerd's defaults for a registry, so that goes too.
remove_runtime_file() {
	remove "$1"
	case $1 in */hosts.toml | *.pem) rmdir -- "${1%/*}" 2>/dev/null || : ;; esac
}
