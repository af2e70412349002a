# The probe's part for k0s.
. report-system.sh
. report-etcd.sh
. report-runtime.sh
. certificates.sh
: "${k0s_certificates?}" "${k0s_data?}" "${k0s_config?}"

k0s_program='' k0s_kubelet=''
flag() { value=${1#*" $2"[= ]}; value=${value%% -*}; value=${value%% ;*}; }
for k0s_unit in k0scontroller.service k0sworker.service; do
	unit $k0s_unit
	while IFS='=' read -r name text; do
		case $name in
		MainPID) if [ "$text" != 0 ]; then k0s_program=/proc/$text/exe; fi ;;
		ExecStart)
			case $text in *" --data-dir"[=\ ]*) flag "$text" --data-dir; k0s_data=$value ;; esac
			case $text in *" --config"[=\ ]*) flag "$text" --config; k0s_config=$value ;; esac
			case $text in *" --kubelet-root-dir"[=\ ]*) flag "$text" --kubelet-root-dir; k0s_kubelet=$value ;; esac
			value=${text#*path=}; k0s_program=${k0s_program:-${value%% ;*}}
			;;
		esac
	done <<-END
		$properties
	END
done

file k0s-ca "$k0s_data/pki/ca.crt"
mark k0s "$k0s_data/kubelet.conf"
mark k0s-keys "$k0s_data/pki/ca.key"
mark k0s-etcd "$k0s_data/etcd/member"
line k0s-unfinished "$k0s_data/nodectl-unfinished"
if wanted admin || [ -e "$k0s_data/pki/ca.key" ]; then file k0s-config "$k0s_config"; fi
if wanted admin; then file k0s-admin "$k0s_data/pki/admin.conf"; fi
if wanted k0s; then report_runtime /run/k0s/containerd.sock "${k0s_data%/}/images" /etc/k0s/containerd.toml /etc/k0s/containerd.d/*.toml; fi
# shellcheck disable=SC2086 # It is a list of paths.
if wanted admin && [ -d "$k0s_data/pki" ]; then certificates k0s-certificate "$k0s_data/pki" $k0s_certificates; fi
if wanted provision; then
	kubelet_certificate k0s-kubelet-certificate "$k0s_data/kubelet.conf" "${k0s_kubelet:-$k0s_data/kubelet}/pki/kubelet-client-current.pem"
	if [ -e "$k0s_data/pki/etcd/peer.key" ]; then report_etcd "$k0s_data/pki/etcd/ca.crt" "$k0s_data/pki/apiserver-etcd-client"; fi
	upstream "$k0s_data/kubelet.conf"
	volumes_inside "${k0s_kubelet:-$k0s_data/kubelet}"
	if [ -n "$k0s_program" ] && [ -e "$k0s_program" ]; then
		[ -e "$k0s_data/nodectl-unfinished" ] || installed
		# The ELF header and build ID tell programs apart, a hundred times faster than starting one.
		say k0s-program "$k0s_program"
		section k0s-fingerprint; head -c 8192 "$k0s_program" | cksum
	fi
	if wanted k0s && ! wanted installed; then room "$k0s_data"; fi
fi
