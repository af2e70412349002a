# Functions for the probe's parts. The probe runs on every host in every run, so it uses builtins where it can.
: "${boundary?}" "${wants?}"

wanted() { case " $wants " in *" $1 "*) ;; *) return 1 ;; esac; }
section() { printf '\n%s %s\n' "$boundary" "$1"; }
say() { section "$1"; printf %s "$2"; }
file() { if [ -e "$2" ]; then section "$1"; cat -- "$2"; fi; }
line() { if [ -s "$2" ] || [ "${2#/proc/}" != "$2" ]; then read -r text <"$2" || :; say "$1" "$text"; fi; }
mark() { if [ -e "$2" ]; then say "$1" "$2"; fi; }

# installed: tells the later parts that they can skip the checks that only an install needs.
installed() { wants="$wants installed"; }

# unit NAME: reports a service and its files. It sets properties, which is empty if there is no such service.
unit() {
	properties=
	[ -d /run/systemd/system ] || return 0
	if [ -c "/etc/systemd/system/$1" ]; then say "masked $1" yes; fi
	for dir in /etc /run /usr/local/lib /usr/lib /lib ''; do
		[ ! -f "$dir/systemd/system/$1" ] || break
	done
	[ -n "$dir" ] || return 0
	wants="$wants has-unit"
	properties=$(systemctl show -p ActiveState,MainPID,ExecStart,FragmentPath,DropInPaths,EnvironmentFiles "$1")
	say "unit $1" "$properties"
	while IFS='=' read -r name text; do
		case $name in
		FragmentPath) file "file $text" "$text" ;;
		DropInPaths) for path in $text; do file "file $path" "$path"; done ;;
		EnvironmentFiles) file "file ${text% (*}" "${text% (*}" ;;
		esac
	done <<-END
		$properties
	END
}

# upstream KUBECONFIG: reports the server and the CA that a kubelet uses, without its credentials.
upstream() { if [ -e "$1" ]; then section upstream; grep -s -e server: -e certificate-authority-data: "$1" || :; fi; }

# volumes_inside KUBELET_DIR: reports a mounted local volume whose own data lies inside the kubelet's directory.
volumes_inside() {
	for volume in "$1"/pods/*/volumes/kubernetes.io~local-volume/*; do
		[ -d "$volume" ] || continue
		path=$(find "$1/" -maxdepth 4 -xdev -name pods -prune -o -samefile "$volume" -print -quit 2>/dev/null) || :
		if [ -n "$path" ]; then say volume-inside "$path"; fi
	done
}
