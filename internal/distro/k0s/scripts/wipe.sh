# Wipes what k0s put on the host. The program stays.
. k0s.sh
. erase.sh
: "${kubelet_dir?}" "${cri_socket?}"

if [ -e "/etc/systemd/system/$service" ]; then systemctl stop "$service"; fi
stop_pods "$kubelet_dir"
unmount_below "$kubelet_dir"
unmount_below /run/k0s

# k0s reset removes the service, users, containers and network. But it can delete through a mount, and it unmounts
# a kubelet directory that is its own file system. So it gets a data directory with only links to what it needs.
links=/run/nodectl/k0s-data
rm -rf $links
mkdir $links
for name in bin containerd; do
	if [ -d "$data/$name" ]; then ln -s "$data/$name" $links/; fi
done
quietly "$k0s" reset --data-dir $links ${cri_socket:+--cri-socket="$cri_socket"}

# The data directory may be a whole disk that also holds other things, so only k0s's own entries go.
for dir in "$kubelet_dir" "$data/containerd" "$data/etcd/member" "$data/db"; do erase_data "$dir"; done
for name in bin helmhome images manifests worker-profile.yaml konnectivity.conf kubelet-config.yaml \
	kubelet-bootstrap.conf kubelet.conf pki nodectl-unfinished; do
	erase "$data/$name"
done
rmdir -- "$data/etcd" "$data" 2>/dev/null || :

# env.conf is the drop-in that `k0s install --env` writes.
rm -f -- "/etc/systemd/system/$service.d/env.conf"
set_environment "$service" ''
rmdir -- "/etc/systemd/system/$service.d" 2>/dev/null || :
forget_service
[ "$role" = worker ] || rm -f -- "$config_path"
systemctl daemon-reload
