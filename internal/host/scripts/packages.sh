# Installs packages from the system's repositories. It needs the functions of lib.sh.

# apt_get ARGUMENT...: runs apt-get, and waits up to ten minutes for its locks, which cloud-init often holds on a new host.
# apt's own DPkg::Lock::Timeout doesn't cover the locks of the package lists and of the downloads.
apt_get() {
	apt_deadline=$(($(date +%s) + 600))
	until apt_error=$(quietly env LC_ALL=C DEBIAN_FRONTEND=noninteractive apt-get "$@" 2>&1); do
		apt_error="apt-get ${apt_error#env }"
		case $apt_error in *'Could not get lock'*) ;; *) fail "$apt_error" ;; esac
		[ "$(date +%s)" -lt "$apt_deadline" ] || fail "another program has held apt's lock for ten minutes: let it finish, and run again; $apt_error"
		sleep 1
	done
}

# packages NAME...: installs the packages, or fails the script. dnf waits for its lock by itself.
packages() {
	if command -v apt-get >/dev/null; then
		apt_get update
		apt_get install -y --no-install-recommends -o Dpkg::Options::=--force-confold "$@"
	elif command -v dnf >/dev/null; then
		quietly dnf install -y "$@"
	else
		fail "install $* on this host: it has neither apt-get nor dnf"
	fi
}
