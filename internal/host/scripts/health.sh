# Reports how the host's services are doing, within a few seconds. The distribution's part defines part_log.
# The arguments are the directories whose disks matter.
. report.sh
. log.sh
. curl-local.sh
. boot.sh
: "${ask_reboot?}" "${unit?}" "${api?}" "${etcd_ca?}" "${etcd_pair?}" "${etcd?}"

for dir; do
	shift
	if [ -d "$dir" ]; then set -- "$@" "$dir"; fi
done
section disks; df --output=pcent,ipcent,avail,target -B1 -- "$@" || :

say boot "$boot_id $(date +%s) $(cat "$reboot_note" 2>/dev/null)"
if [ -n "$ask_reboot" ]; then say reboot "$(reboot_needed)"; fi
if [ -n "$unit" ]; then
	if systemctl -q is-active "$unit"; then say service yes; else section service-log; log_tail "$unit" | tail -n 5; fi
fi

# ask SECTION PART CURL_ARGUMENT...: reports curl's exit code and the reply. If nothing listens, it reports the part's log too.
ask() {
	name=$1 part=$2 code=0
	shift 2
	reply=$(curl_local -m 1.5 "$@" 2>&1) || code=$?
	say "$name" "$code $reply"
	if [ $code = 7 ]; then section "$name-log"; part_log "$part" | cut -c 1-300 | tail -n 5; fi
}
ask_etcd() { ask "$1" etcd --cacert "$etcd_ca" --cert "$etcd_pair.crt" --key "$etcd_pair.key" -d '{}' "$etcd/v3/$2"; }

if [ -n "$etcd_ca" ]; then
	ask_etcd etcd maintenance/status
	[ $code != 0 ] || ask_etcd etcd-members cluster/member/list
fi
# The server is on this host, and its certificate may have expired. Nothing secret is sent.
if [ -n "$api" ]; then ask api kube-apiserver -k "https://$api/readyz"; fi
line hostname /proc/sys/kernel/hostname
section end
