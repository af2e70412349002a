# The probe's function for containerd.
. containerd.sh
: "${wants?}"

# report_runtime SOCKET IMAGE_DIR CONFIG...: reports containerd's configs, its registries' files, and the images that nodectl loaded.
report_runtime() {
	if wanted images; then section images; list_images "$1" 2>/dev/null || :; fi
	for path in "$2"/nodectl-*; do mark "image-file $path" "$path"; done
	shift 2
	hosts_dirs=/etc/containerd/certs.d
	for path; do
		[ -f "$path" ] || continue
		file "runtime $path" "$path"
		hosts_dirs="$hosts_dirs $(sed -n "s/^[^#]*config_path *= *[\"']\(\/[^:\"']*\).*/\1/p" "$path")"
	done
	for dir in $hosts_dirs; do
		for path in "${dir%/}"/*/hosts.toml "${dir%/}"/*/nodectl-ca.pem; do
			if [ -f "$path" ]; then file "runtime $path" "$path"; set -- "$@" "$path"; fi
		done
	done
	if wanted registries; then section runtime-modes; stat -L -c '%a %n' -- "$@" 2>/dev/null || :; fi
}
