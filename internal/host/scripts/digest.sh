# Prints the SHA-256 of a URL's content, or first the word failed. It writes nothing on the host.
. lib.sh
{ { download "${url?}" || echo failed >&3; } | sha256sum; } 3>&1
