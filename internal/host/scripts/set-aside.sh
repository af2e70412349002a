# Renames the files that the arguments name, so that nothing reads them.
. change.sh
for path; do
	if [ -e "$path" ]; then mv -T --backup=numbered -- "$path" "$path.before-nodectl"; fi
done
