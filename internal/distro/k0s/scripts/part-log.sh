# part_log PART: prints the latest lines of a part of the control plane. k0s copies them into its own log.
part_log() { journalctl -u k0scontroller.service -n 2000 --no-pager -o cat 2>/dev/null | grep -F "component=$1" || :; }
