# Puts a file in place from a URL, or else from stdin, if it has the right digest.
# An existing file keeps its user and group if those variables are empty, and its mode if keeps_mode is set.
. journal.sh
. containerd.sh
: "${path?}" "${url?}" "${want?}" "${mode?}" "${keeps_mode?}" "${dir_mode?}" "${user?}" "${group?}" "${note?}" "${origin?}" "${restarts?}"
: "${unit?}" "${containerd?}" "${expected?}" "${backs_up?}"
start_draft "$path"
[ -d "${target%/*}" ] || install -d -m "$dir_mode" ${user:+-o "$user"} ${group:+-g "$group"} -- "${target%/*}"
install -m 600 /dev/null "$draft"
if [ -n "$url" ]; then download "$url" -o "$draft"; else cat >"$draft"; fi || discard "can't write $path"
got=$(sha256sum <"$draft")
got=${got%% *}
[ "$got" = "${want:-$got}" ] || discard "wrong checksum: expected $want, got $got"
[ -z "$containerd" ] || why=$(check_config "$containerd" "$draft" "$path" "$expected" 2>&1) || discard "$why"
[ -z "$backs_up" ] || back_up "$path"

set_attributes() {
	if [ -e "$target" ]; then
		[ -z "$keeps_mode" ] || mode=$(stat -c %a -- "$target")
		cp --attributes-only --preserve=all --no-preserve=timestamps -- "$target" "$draft" || return
	fi
	[ -z "$user$group" ] || chown -- "$user${group:+:$group}" "$draft" || return
	chmod "$mode" "$draft"
}
[ -z "$restarts" ] || open_journal ''
[ -z "$unit" ] || restart_later "$unit"
{ set_attributes && commit; } || discard "can't write $path"
[ -z "$note" ] || put "$note" 600 "$origin $got"
