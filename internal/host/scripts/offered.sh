# Prints the name and version of each package among the arguments that the system's repositories offer.
. lib.sh
export LC_ALL=C
if ! command -v apt-get >/dev/null; then
	exec dnf -q repoquery --latest-limit 1 --queryformat '%{name} %{version}\n' "$@" </dev/null
fi

# The host's own lists may be missing, old or locked, and a plan must not change them. So new ones go to a scratch directory.
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
chmod 755 "$dir"
mkdir -p "$dir/lists/partial"
cat >"$dir/apt.conf" <<END
Dir::State::Lists "$dir/lists";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
quietly apt-get -c "$dir/apt.conf" update
apt-cache -c "$dir/apt.conf" policy "$@" | while read -r word text; do
	case $word$text in
	Candidate:'(none)') ;;
	Candidate:*) printf '%s %s\n' "$name" "$text" ;;
	*:) name=${word%:} ;;
	esac
done
