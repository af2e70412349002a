# k0s's function for restore.sh.
. k0s.sh
. restore.sh
: "${settings?}"

# seed_host: k0s gives the new member the address in the backup's config, so that must be this host's config.
seed_host() {
	activate "$k0s"
	if [ -e "$work/backup/etcd-snapshot.db" ]; then printf '%s\n' "$settings" >"$work/backup/k0s.yaml"; fi
	(cd "$work/backup" && tar -c -I 'gzip -1' -f "$work/backup.tar.gz" -- *)
	put "$data/nodectl-unfinished" 600 init
	quietly env TMPDIR="$work" "$k0s" restore --data-dir "$data" --config-out "$work/k0s.yaml" "$work/backup.tar.gz"
	rm -rf -- "$work"
}
