# Puts a file in place from a URL, or else from stdin, if it has the right digest.
. change.sh
: "${path?}" "${url?}" "${want?}" "${mode?}" "${dir_mode?}" "${owner?}" "${note?}" "${origin?}"
beside "$path"
[ -d "${target%/*}" ] || install -d -m "$dir_mode" ${owner:+-o "${owner%:*}" -g "${owner#*:}"} -- "${target%/*}"
install -m 600 /dev/null "$draft"
if [ -n "$url" ]; then
	printf 'url = "%s"\n' "$url" | curl -gfsSL --retry 3 --connect-timeout 20 --speed-limit 1 --speed-time 60 -K - -o "$draft"
else
	cat >"$draft"
fi || discard "can't write $path"
got=$(sha256sum <"$draft")
got=${got%% *}
[ "$got" = "${want:-$got}" ] || discard "wrong checksum: expected $want, got $got"
{ { [ -z "$owner" ] || chown -- "$owner" "$draft"; } && chmod "$mode" "$draft" && commit; } || discard "can't write $path"
[ -z "$note" ] || put "$note" 600 "$origin $got"
