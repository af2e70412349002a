# Builds, in the current directory:
#   bare/          a root of the Debian release RELEASE, with systemd and sshd
#   www/           what the mirror serves to such hosts
# and unless BARE_ONLY is set:
#   prepared/      the same root with a container runtime
#   netfilter.tar  an image layer with iptables, nft, sh and mount
set -euo pipefail
umask 022
export DEBIAN_FRONTEND=noninteractive LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin
runtime=(containerd runc iptables conntrack ethtool socat kmod nftables containernetworking-plugins)
mirror_only=(haproxy keepalived)

debootstrap --variant=minbase --force-check-gpg \
  --include=systemd,systemd-sysv,dbus,openssh-server,sudo,opendoas,curl,ca-certificates,iproute2,procps \
  "$RELEASE" bare >&2
chroot bare useradd --create-home --shell /bin/bash --password '*' ops
echo 'ops ALL=(ALL) NOPASSWD:ALL' >bare/etc/sudoers.d/ops
chmod 440 bare/etc/sudoers.d/ops
# These units would reach for the machine's kernel, or only cost time.
chroot bare systemctl --quiet mask systemd-binfmt systemd-pstore systemd-remount-fs systemd-random-seed \
  systemd-logind getty-static console-getty getty@tty1 modprobe@ \
  apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap fstrim.timer \
  sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount dev-hugepages.mount \
  proc-sys-fs-binfmt_misc.automount
rm -f bare/var/cache/apt/archives/*.deb bare/etc/ssh/ssh_host_* bare/var/lib/dbus/machine-id
rm -f bare/usr/lib/sysctl.d/*.conf # kernel-wide settings, which a host can't write

cp -a bare prepared
cp /etc/hosts /etc/resolv.conf prepared/etc/
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin prepared/usr/sbin/policy-rc.d
mount -t proc proc prepared/proc
chroot prepared apt-get update -qq
chroot prepared apt-get install -qq --no-install-recommends --download-only "${runtime[@]}" "${mirror_only[@]}"
mkdir -p www/apt
for deb in prepared/var/cache/apt/archives/*.deb; do
  sum=$(sha256sum "$deb" | cut -d' ' -f1)
  name=$(dpkg-deb --field "$deb" Package).deb # without the epoch's %3a
  dpkg-deb --field "$deb"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$deb")" "$sum"
  cp "$deb" "www/apt/$name"
done >www/apt/Packages
# Each host gets a copy of /var, so it is kept small.
rm -rf bare/var/{cache/apt/*,lib/apt/lists/*}
if [ -n "${BARE_ONLY-}" ]; then
  umount prepared/proc
  rm -rf prepared
  exit
fi

chroot prepared apt-get install -qq --no-install-recommends "${runtime[@]}" >&2
umount prepared/proc
rm -rf prepared/usr/sbin/policy-rc.d prepared/var/{cache/apt/*,lib/apt/lists/*}
mkdir prepared/opt/cni
cp -al prepared/usr/lib/cni prepared/opt/cni/bin
tar -C prepared/opt/cni/bin -c . | gzip -1 >www/cni-plugins.tgz
(cd www && sha256sum cni-plugins.tgz >cni-plugins.tgz.sha256)

chroot prepared bash -euo pipefail >netfilter.tar <<'END'
programs=(/usr/bin/{sh,mount} /usr/sbin/{nft,ip{,6}tables{,-save,-restore}} /usr/lib/*/xtables/*.so)
ldd "${programs[@]}" | grep '^\s' | grep -o '/\S*' | sort -u | tar -ch -T - "${programs[@]}" /etc/protocols
END
