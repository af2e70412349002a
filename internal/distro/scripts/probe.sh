# Reports on the host and changes nothing. It runs on every host of every run,
# so it keeps to builtins where it can.
boundary=$1 wants=$2 data_dir=$3
shift 3

wanted() { case " $wants " in *" $1 "*) ;; *) return 1 ;; esac; }
section() { printf '\n%s %s\n' "$boundary" "$1"; }
say() { section "$1"; printf %s "$2"; }
file() { if [ -e "$2" ]; then section "$1"; cat -- "$2"; fi; }
line() { if [ -s "$2" ] || [ "${2#/proc/}" != "$2" ]; then read -r text <"$2" || :; say "$1" "$text"; fi; }
mark() { if [ -e "$2" ]; then say "$1" "$2"; fi; }

# A step of a run that was killed goes on to its end: let it. A live run is found out by its lock.
if [ -e /run/nodectl/work ]; then
	if wanted settle; then
		exec 9</run/nodectl/work
		if flock -n -s 9 || { flock -n -s /run/nodectl/lock true && flock -s -w 900 9; }; then
			line generation /run/nodectl/work
		fi
	fi
fi

line hostname /proc/sys/kernel/hostname
line machine-id /var/lib/dbus/machine-id
line machine-id /etc/machine-id

units=
for unit in k0scontroller k0sworker kubelet; do
	# A kubelet unit beside k0s is only worth asking about if it is in use.
	if [ $unit = kubelet ] && [ -n "$units" ] && [ ! -e /etc/kubernetes/kubelet.conf ]; then continue; fi
	for dir in /etc /run /usr/local/lib /usr/lib /lib; do
		if [ -f $dir/systemd/system/$unit.service ]; then units="$units $unit.service"; break; fi
	done
done

k0s_config=/etc/k0s/k0s.yaml k0s_program=
flag() { value=${1#*" $2"[= ]}; value=${value%% -*}; value=${value%% ;*}; }
if [ -d /run/systemd/system ]; then
	say systemd yes
	for unit in $units; do
		properties=$(systemctl show -p ActiveState,MainPID,ExecStart,FragmentPath,DropInPaths,EnvironmentFiles "$unit")
		say "unit $unit" "$properties"
		while IFS='=' read -r name text; do
			case $unit:$name in
			*:FragmentPath) file "file $text" "$text" ;;
			*:DropInPaths) for path in $text; do file "file $path" "$path"; done ;;
			*:EnvironmentFiles) file "file ${text% (*}" "${text% (*}" ;;
			k0s*:MainPID) if [ "$text" != 0 ]; then k0s_program=/proc/$text/exe; fi ;;
			k0s*:ExecStart)
				case $text in *" --data-dir"[=\ ]*) flag "$text" --data-dir; data_dir=$value ;; esac
				case $text in *" --config"[=\ ]*) flag "$text" --config; k0s_config=$value ;; esac
				value=${text#*path=}; k0s_program=${k0s_program:-${value%% ;*}}
				;;
			esac
		done <<-END
			$properties
		END
	done
fi

file kubeadm-ca /etc/kubernetes/pki/ca.crt
file kubelet-config /var/lib/kubelet/config.yaml
mark kubeadm /var/lib/kubelet/kubeadm-flags.env
mark kubeadm /etc/kubernetes/pki/ca.key
line kubeadm-unfinished /var/lib/kubelet/nodectl-unfinished
file k0s-ca "$data_dir/pki/ca.crt"
mark k0s "$data_dir/kubelet.conf"
mark k0s "$data_dir/pki/ca.key"
line k0s-unfinished "$data_dir/nodectl-unfinished"
mark restarting /var/lib/nodectl/restarting
mark apiserver /etc/kubernetes/manifests/kube-apiserver.yaml
for path in /etc/kubernetes/kubelet.conf /var/lib/kubelet/kubeconfig /var/lib/etcd/member \
	/var/lib/rancher/k3s/agent /var/lib/rancher/rke2/agent /var/snap/microk8s/current; do
	mark cluster $path
done

if wanted admin; then
	file apiserver /etc/kubernetes/manifests/kube-apiserver.yaml
	file kubeadm-admin /etc/kubernetes/admin.conf
	file k0s-admin "$data_dir/pki/admin.conf"
	file other-admin /etc/rancher/k3s/k3s.yaml
	file other-admin /etc/rancher/rke2/rke2.yaml
	file k0s-config "$k0s_config"
	line kubeadm-digest /etc/kubernetes/pki/nodectl-config.sha256
fi

if wanted provision; then
	file written /var/lib/nodectl/flags
	section addresses; ip -o addr show scope global || :
	section upstream; grep -hs -e server: -e certificate-authority-data: /etc/kubernetes/kubelet.conf "$data_dir/kubelet.conf" || :
	if [ -e /proc/sys/kernel/arch ]; then line arch /proc/sys/kernel/arch; else section arch; uname -m; fi
	if [ -n "$k0s_program" ] && [ -e "$k0s_program" ]; then
		# The ELF header and build ID tell programs apart at a hundredth of the cost of starting one.
		say k0s-program "$k0s_program"
		section k0s-fingerprint; head -c 8192 "$k0s_program" | cksum
	else
		file os-release /usr/lib/os-release
		file os-release /etc/os-release
		file swaps /proc/swaps
		section listening; grep -hs ' 0A ' /proc/net/tcp /proc/net/tcp6 || :
		section routes; ip -o route show scope global || :
		if wanted runtime && command -v containerd >/dev/null; then
			section containerd; containerd --version
			for path in /run/containerd/io.containerd.runtime.v2.task/*/*; do
				case $path in */k8s.io/*) ;; *) mark containers "$path" ;; esac
			done
		fi
	fi
	# Each declared file comes with the path of the note that says which URL it came from.
	while [ $# -gt 0 ]; do
		if [ -f "$1" ]; then
			section "stat $1"; stat -L -c '%a %U %u %G %g' -- "$1"; sha256sum <"$1"
			line "origin $1" "$2"
		fi
		shift 2
	done
	section clock; date +%s
fi
section end
