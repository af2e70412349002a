# Runs a hook in the login shell, and keeps its text out of argv.
printf '%s\n' "${hook_command?}" | "${SHELL:-sh}" /dev/fd/3 3<&0 </dev/null >/dev/null
