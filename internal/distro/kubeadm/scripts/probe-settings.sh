# The probe's part for kubeadm's settings.
: "${patch_dirs?}"

file settings /var/lib/nodectl/settings
mark resolved /run/systemd/resolve/resolv.conf
for name in kube-controller-manager kube-scheduler; do file $name /etc/kubernetes/manifests/$name.yaml; done
if [ -e /etc/kubernetes/super-admin.conf ]; then section super-admin; grep server: /etc/kubernetes/super-admin.conf || :; fi
while IFS= read -r dir; do
	[ -n "$dir" ] || continue
	for path in "$dir"/*.yaml "$dir"/*.json; do file "patch $path" "$path"; done
done <<-END
	$patch_dirs
END
