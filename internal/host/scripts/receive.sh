# Puts a file in place from a URL, or else from stdin, if it has the right digest.
# An existing file keeps its user and group if those variables are empty, and its mode if keeps_mode is set.
. journal.sh
: "${path?}" "${url?}" "${want?}" "${mode?}" "${keeps_mode?}" "${dir_mode?}" "${user?}" "${group?}" "${note?}" "${origin?}" "${restarts?}"
start_draft "$path"
[ -d "${target%/*}" ] || install -d -m "$dir_mode" ${user:+-o "$user"} ${group:+-g "$group"} -- "${target%/*}"
install -m 600 /dev/null "$draft"
if [ -n "$url" ]; then download "$url" -o "$draft"; else cat >"$draft"; fi || discard "can't write $path"
got=$(sha256sum <"$draft")
got=${got%% *}
[ "$got" = "${want:-$got}" ] || discard "wrong checksum: expected $want, got $got"

set_attributes() {
	if [ -e "$target" ]; then
		[ -z "$keeps_mode" ] || mode=$(stat -c %a -- "$target")
		cp --attributes-only --preserve=all --no-preserve=timestamps -- "$target" "$draft" || return
	fi
	[ -z "$user$group" ] || chown -- "$user${group:+:$group}" "$draft" || return
	chmod "$mode" "$draft"
}
[ -z "$restarts" ] || open_journal ''
{ set_attributes && commit; } || discard "can't write $path"
[ -z "$note" ] || put "$note" 600 "$origin $got"
