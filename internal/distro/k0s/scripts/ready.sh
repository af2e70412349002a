# Fails unless this controller's own API server is ready.
. lib.sh
. api.sh
api_ready >/dev/null || fail "its API server is not ready"
