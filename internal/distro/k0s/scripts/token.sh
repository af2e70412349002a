# Prints a join token. k0s serves its API a little before it can make one.
: "${k0s?}" "${data?}" "${role?}" "${lifetime?}"
create() { token=$("$k0s" token create --role "$role" --expiry "$lifetime" --data-dir "$data"); }
tries=50
until create 2>/dev/null; do
	if [ $((tries -= 1)) = 0 ]; then create; break; fi
	sleep 0.2
done
printf %s "$token"
