# Rewrites the kubelet's flags. It restarts nothing.
reload=$1
shift
edit "$@"
[ -z "$reload" ] || systemctl daemon-reload
