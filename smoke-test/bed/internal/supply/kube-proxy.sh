#!/usr/bin/sh
# The command of kube-proxy's image. The size of the conntrack table is one setting for the whole machine,
# so plain files stand in for it. They are mounted only inside this container.
set -eu
for setting in /proc/sys/net/netfilter/nf_conntrack_max /sys/module/nf_conntrack/parameters/hashsize; do
	echo 1000000000 >"/${setting##*/}"
	mount --no-mtab --bind "/${setting##*/}" "$setting"
done
exec /usr/local/libexec/kube-proxy "$@"
