# Saves a backup on the host, and deletes the oldest ones. The arguments are those of link_files.
. change.sh
. backup.sh
. space.sh
: "${dir?}" "${name?}" "${index?}" "${kept?}" "${size?}"

mkdir -p -- "$dir"
chmod 700 -- "$dir"
scratch=$dir/.draft
rm -rf -- "$scratch" "$scratch.tar.gz"
need_space "$dir" $((2 * size))
trap 'rm -rf -- "$scratch" "$scratch.tar.gz"' EXIT
mkdir -- "$scratch"
link_files "$scratch" "$@"
cd "$scratch" || exit
umask 077

# etcd ends a snapshot with its SHA-256, which also shows whether the stream was cut.
etcd_snapshot | grep -o '"blob":"[^"]*' | cut -c9- | base64 -d >etcd-snapshot.db
sum=$(head -c -32 etcd-snapshot.db | sha256sum)
[ "${sum%% *}" = "$(tail -c 32 etcd-snapshot.db | od -An -v -tx1 | tr -d ' \n')" ] || fail "etcd's snapshot is incomplete"

set -- *
printf %s "$index" >nodectl-backup.json
sums=$(find -L . -type f -printf '%P\n' | sort | xargs -d '\n' sha256sum --)
printf '%s\n' "$sums" >SHA256SUMS
pack --use-compress-program 'gzip -1' -- nodectl-backup.json "$@" SHA256SUMS >"$scratch.tar.gz"
sync -- "$scratch.tar.gz"
mv -T -- "$scratch.tar.gz" "$dir/$name"
find "$dir" -maxdepth 1 -name '[0-9]*Z-*.tar.gz' ! -name "$name" | sort -r | tail -n "+$kept" | xargs -r -d '\n' rm -f --
