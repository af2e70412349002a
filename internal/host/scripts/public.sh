# Reports those of the files in the arguments that any user of the host can read, or could once they exist, with their content.
. report.sh
: "${max_size?}"

# is_public PATH: a directory above a file can hide it too.
is_public() {
	path=$(readlink -m -- "$1")
	[ ! -e "$path" ] || [ -n "$(find "$path" -prune -perm -o=r)" ] || return
	while path=${path%/*}; [ -n "$path" ]; do
		[ ! -e "$path" ] || [ -n "$(find "$path" -prune -perm -o=x)" ] || return
	done
}

for name; do
	is_public "$name" || continue
	section "public $name"
	[ ! -f "$name" ] || head -c "$max_size" -- "$name"
done
