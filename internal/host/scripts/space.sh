# need_space DIR BYTES: fails unless the directory's file system has that much free, and 100 MiB to spare.
need_space() {
	free_mib=$(($(stat -f -c '%a * %S' -- "$1") / 1048576)) needed_mib=$(($2 / 1048576 + 100))
	[ "$free_mib" -ge "$needed_mib" ] || fail "$1 has $free_mib MiB free, and needs $needed_mib: free some space and run again"
}
