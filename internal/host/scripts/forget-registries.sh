# Removes the files of containerd's that own_files lists, one a line, and edits its config. The arguments are those of edit.
. change.sh
. containerd.sh
: "${own_files?}"
edit "$@"
printf '%s\n' "$own_files" | while IFS= read -r path; do
	if [ -n "$path" ]; then remove_runtime_file "$path"; fi
done
