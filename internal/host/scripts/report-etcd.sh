. local-etcd.sh

# report_etcd CA PAIR: reports the state of a controller's own etcd, and of any restore.
# A member that has started without a quorum accepts connections and doesn't answer.
report_etcd() {
	line restoring /var/lib/nodectl/restoring
	section etcd-status; local_etcd "$1" "$2" maintenance/status -m 3 2>/dev/null || :
}
