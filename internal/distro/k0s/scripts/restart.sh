# Restarts k0s with its new program, config and flags. Prints the time at which the old one was gone.
. k0s.sh
: "${upgrades?}"
begin_restart "$upgrades"
edit "$@"
configure
[ -z "$upgrades" ] || activate "$k0s"
restart_k0s
end_restart "$stopped"
