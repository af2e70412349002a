# log_tail UNIT: prints the end of a unit's log. A repeated message is shown once, so that it doesn't hide the cause.
log_tail() {
	echo "the log of $1 ends:"
	journalctl -u "$1" -n 200 --no-pager -o cat 2>&1 | cut -c 1-400 |
		awk '{ message = $0; sub(/^[IWEF][0-9]+ [0-9:.]+ +[0-9]+ /, "", message) } message != last; { last = message }' | tail -n 15
}
