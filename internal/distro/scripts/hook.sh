# Runs a hook in the login shell, without its text showing in argv.
printf '%s\n' "$1" | "${SHELL:-sh}" /dev/fd/3 3<&0 </dev/null >/dev/null
