# Has k0s validate the config and flags, before anything depends on them.
. k0s.sh
: "${gates?}"
if [ -e "$k0s.staged" ]; then k0s=$k0s.staged; fi
[ -x "$k0s" ] || fail "there is no k0s at $k0s"
# k0s behaves differently under another file name, such as k0s.staged.
ln -sf "$k0s" /run/nodectl/k0s
trap 'rm -f /run/nodectl/k0s /run/nodectl/k0s.yaml' EXIT
if [ -n "$config" ]; then
	put /run/nodectl/k0s.yaml 600 "$config"
	quietly /run/nodectl/k0s config validate --config /run/nodectl/k0s.yaml ${gates:+--feature-gates="$gates"}
fi
[ $# = 0 ] || quietly /run/nodectl/k0s "$role" "$@" --help
