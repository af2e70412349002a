# Edits a service's files, and restarts nothing. The arguments are those of edit.
. change.sh
: "${reload?}"
edit "$@"
[ -z "$reload" ] || systemctl daemon-reload
