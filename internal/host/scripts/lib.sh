# Functions for the scripts that run on a host.
. log.sh
. packages.sh

fail() { printf '%s\n' "$*" >&2; exit 1; }

# quietly COMMAND...: shows output only on failure, and keeps it off a connection that may be gone.
quietly() {
	output=$("$@" 2>&1 </dev/null 9>&-) || fail "$1 failed: $(printf '%s\n' "$output" | tail -n 15)"
}

# start_draft PATH: sets target to the real file, and draft to a name beside it. It refuses anything but a regular file.
start_draft() {
	target=$(readlink -m -- "$1")
	if [ -e "$target" ] && [ ! -f "$target" ]; then fail "$1 is not a regular file ($target is a $(stat -c %F -- "$target")), and nodectl won't replace it"; fi
	draft=${target%/*}/.${target##*/}.nodectl
	rm -f -- "$draft"
}

# journaled PATH COMMAND...: runs a command that changes a file. During a restart, the old file goes into the journal first.
journaling=
journaled() {
	[ -z "$journaling" ] || save "$1" || return
	shift
	"$@" && { [ -z "$journaling" ] || touch /var/lib/nodectl/undo/paths; }
}

# commit: replaces the target with the draft, atomically.
commit() { sync -- "$draft" && journaled "$target" mv -fT -- "$draft" "$target"; }
remove() { [ ! -e "$1" ] || journaled "$1" rm -- "$1"; }
discard() { rm -f -- "$draft"; fail "$*"; }

# put PATH MODE TEXT: replaces a file. One that exists keeps its owner, mode and context.
put() {
	start_draft "$1"
	if [ -e "$target" ]; then
		cp --attributes-only --preserve=all -- "$target" "$draft"
	else
		install -D -m "$2" /dev/null "$draft"
	fi && printf %s "$3" >"$draft" && commit && return
	discard "can't write $1"
}

# back_up PATH: keeps a copy of a file that someone else wrote. Earlier copies get numbers.
back_up() { if [ -f "$1" ] && ! cmp -s -- "$1" "$1.before-nodectl"; then cp -p --backup=numbered -- "$1" "$1.before-nodectl"; fi; }

# download URL [CURL_OPTION]...: fetches a URL. The URL is quoted for curl's config, which keeps it out of argv.
download() {
	quoted_url=$1
	shift
	printf 'url = "%s"\n' "$quoted_url" | curl -gfsSL --retry 3 --connect-timeout 20 --speed-limit 1 --speed-time 60 -K - "$@"
}

# edit [PATH OLD NEW]...: replaces files that still hold what the plan was made from.
edit() {
	while [ $# -gt 0 ]; do
		[ "$(if [ -e "$1" ]; then cat -- "$1"; fi; echo .)" = "$2." ] || fail "$1 changed after the plan was made: run again"
		put "$1" 644 "$3"
		shift 3
	done
}

# activate PATH: puts a staged program in its place.
activate() {
	[ -e "$1.staged" ] || return 0
	mv -fT -- "$1.staged" "$1"
	if command -v restorecon >/dev/null; then restorecon "$1"; fi
}

# set_environment UNIT TEXT: writes the drop-in that holds the file's environment, or with no text removes it.
set_environment() {
	set -- "/etc/systemd/system/$1.d/nodectl-environment.conf" "$2"
	if [ -n "$2" ]; then put "$1" 600 "$2"; else remove "$1"; fi
}

fail_with_log() { fail "$2; $(log_tail "$1")"; }

# await UNIT SECONDS CHECK...: waits for a check to pass, for as long as the unit's process lives.
await() {
	unit=$1 tries=$(($2 * 10))
	shift 2
	pid=$(systemctl show -p MainPID --value "$unit")
	until "$@" >/dev/null 2>&1; do
		[ -d "/proc/$pid" ] || fail_with_log "$unit" "$unit stopped"
		[ $((tries -= 1)) -gt 0 ] || fail_with_log "$unit" "$unit didn't come up in time"
		sleep 0.1
	done
}
