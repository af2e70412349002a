#!/bin/sh
# As root on Debian or Ubuntu, installs what the SSH tests, the race detector and make lint need.
# The test bed installs its own tools.
set -eu
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || exit 0

missing=
for package in gcc libc6-dev openssh-client openssh-server sudo opendoas zsh tcsh fish busybox shellcheck; do
	dpkg-query -W -f '${Status}' $package 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

# The tests start their own sshd on loopback. The machine must not get one that listens.
if [ ! -e /usr/sbin/sshd ]; then
	mkdir -p /etc/ssh
	touch /etc/ssh/sshd_not_to_be_run
	if [ -d /run/systemd/system ]; then systemctl mask ssh.socket; fi
fi
echo "Installing$missing"
apt-get update -qq || echo "Some package lists could not be updated."
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
