# Prints k0s's own backup, as a tar stream. k0s ends the stream properly even after an error, so its status counts too.
: "${k0s?}" "${data?}"
exec 3>&1
failed=$({ { "$k0s" backup --data-dir "$data" --save-path - 4>&- || echo yes >&4; } | gzip -d >&3; } 4>&1)
[ -z "$failed" ]
