# Runs a command in the login shell, keeps its text out of argv, and prints the end of its output.
# The output goes through a file, so that a daemon that the command starts doesn't hold the session open.
output=$(mktemp 2>/dev/null) || output=/dev/null
status=0
printf '%s\n' "${hook_command?}" | "${SHELL:-sh}" /dev/fd/3 3<&0 </dev/null >"$output" 2>&1 9>&- || status=$?
tail -n 1000 "$output" 2>/dev/null || :
[ "$output" = /dev/null ] || rm -f "$output"
exit "$status"
