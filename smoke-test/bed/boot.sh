# PID 1 of a host, in its new namespaces and in its directory. Becomes systemd.
# Arguments: the host's cgroups. Environment: NAME, ADDRESS, MAC, GATEWAY, NETWORK, IMAGE, and on
# cgroup v1 HIERARCHIES.
set -euo pipefail
umask 022
mount --make-rprivate /
for cgroup; do echo 0 >"$cgroup/cgroup.procs"; done

echo "$NAME" >/proc/sys/kernel/hostname
echo 0 >/proc/sys/net/ipv4/ip_forward
ip -batch - <<END
link add eth0 address $MAC type veth peer name $NAME netns $NETWORK
address add $ADDRESS/16 dev eth0
link set lo up
link set eth0 up
route add default via $GATEWAY
END
nsenter --net="$NETWORK" ip link set "$NAME" master br0 up

rm -rf disk/work
mkdir -p disk/work root fake
mount -t overlay -o "lowerdir=disk/programs:$IMAGE,upperdir=disk/upper,workdir=disk/work,volatile" overlay root
mount --bind disk/var root/var # containerd can't put its overlays on an overlay

mount -t tmpfs -o mode=755 tmpfs root/dev
cp -a /dev/{null,zero,full,random,urandom,tty,kmsg} root/dev/
mkdir root/dev/{pts,shm}
mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts root/dev/pts
ln -s pts/ptmx root/dev/ptmx

# Of the kernel's settings a host can write only its own network's. Plain files stand in for the
# kernel-wide ones that kubelet writes, and for what differs between real hosts.
fake() {
  cat >"fake/${1//\//.}"
  mount --bind "fake/${1//\//.}" "root/proc/$1"
}
mount -t sysfs -o ro sysfs root/sys
mount -t proc proc root/proc
mount --bind root/proc/sys/net root/proc/sys/net
mount --rbind root/proc/sys root/proc/sys
mount -o remount,bind,ro root/proc/sys
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
  fake "sys/$setting" <"/proc/sys/$setting"
done
fake sys/kernel/random/boot_id </proc/sys/kernel/random/uuid
# This one would reboot the whole machine.
if [ -e /proc/sysrq-trigger ]; then fake sysrq-trigger </dev/null; fi
head -n 1 /proc/swaps | fake swaps
if [ -n "$HIERARCHIES" ]; then
  # systemd would mount the v1 controllers that the machine hasn't, for the whole machine.
  awk '$2 != 0' /proc/cgroups | fake cgroups
fi

cd root
pivot_root . mnt
hash -r
# The cgroup namespace is made last, so that its root is the cgroup that this process moved to.
# shellcheck disable=SC2016 # The inner shell expands the variables.
exec unshare --cgroup bash -euc '
umount --lazy /mnt
mount --make-rshared /
if [ -z "$HIERARCHIES" ]; then
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
else
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  for hierarchy in $HIERARCHIES; do
    [ "$hierarchy" = unified ] || mount --mkdir -t cgroup -o "${hierarchy/name=/none,name=}" cgroup "/sys/fs/cgroup/${hierarchy#name=}"
  done
  mount --mkdir -t cgroup2 cgroup2 /sys/fs/cgroup/unified
  legacy="systemd.unified_cgroup_hierarchy=0"
  legacy+=" SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1" # systemd 256 and 257 refuse cgroup v1 without it
fi
exec env -i container=nodectl-bed /lib/systemd/systemd ${legacy-}'
