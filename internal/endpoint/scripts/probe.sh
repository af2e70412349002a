# The probe's part for the local balancer and the virtual IP. balancer_port is in hex, and empty unless the file wants a balancer.
. report.sh
: "${virtual_ip?}" "${balancer_port?}"

# has_neighbour ADDRESS: succeeds if a machine on one of the host's networks has the address. A firewall doesn't hide it from ARP.
has_neighbour() {
	ip neigh flush to "$1" 2>/dev/null || :
	case $1 in *:*) url="http://[$1]:9" ;; *) url=http://$1:9 ;; esac
	# Nothing is sent to an address that is behind a router.
	if ! ip route get "$1" 2>/dev/null | grep -qv -e ' via ' -e '^ '; then return 1; fi
	curl -gs --noproxy '*' -m 1 -o /dev/null "$url" || :
	ip neigh show to "$1" | grep -q lladdr
}

if wanted provision; then
	file endpoint /etc/nodectl/endpoint.json
	balancer_runs='' held_ips=''
	for program in haproxy keepalived; do
		path=/etc/systemd/system/nodectl-$program.service
		file "file /etc/nodectl/$program.conf" /etc/nodectl/$program.conf
		file "file $path" $path
		mark "enabled $program" /etc/systemd/system/multi-user.target.wants/nodectl-$program.service
		if { [ -e $path ] || [ -e /etc/nodectl/$program.conf ]; } && systemctl -q is-active nodectl-$program.service; then
			say "active $program" yes
			[ $program != haproxy ] || balancer_runs=yes
		fi
	done
	if [ -n "$balancer_port" ] && [ -z "$balancer_runs" ] && grep -qsE "^ *[0-9]+: (0100007F|0+):$balancer_port [0:]+ 0A " /proc/net/tcp /proc/net/tcp6; then
		say balancer-port-in-use yes
	fi
	if [ -e /etc/nodectl/keepalived.conf ]; then held_ips=$(awk '$2 == "dev" { printf "%s ", $1 }' /etc/nodectl/keepalived.conf); fi
	say virtual-ips "$virtual_ip $held_ips"
	case " $held_ips" in
	*" $virtual_ip "*) ;;
	*) if [ -n "$virtual_ip" ] && wanted admin && has_neighbour "$virtual_ip"; then say virtual-ip-answers yes; fi ;;
	esac
fi
