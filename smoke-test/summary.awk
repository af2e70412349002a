# Reads `go test -v`, and shows the output of failed tests only, what was skipped and why, and the totals.
/^=== / { test = $3; next }
/^ *--- PASS/ { passed++; delete output[$3]; next }
/^ *--- FAIL/ { failed++; printf "%s%s\n", output[$3], $0; delete output[$3]; next }
/^ *--- SKIP/ {
	lines = split(output[$3], line, "\n")
	sub(/^ *[^ ]*: /, "", line[lines - 1])
	skips[++skipped] = "skipped " $3 ": " line[lines - 1]
	next
}
/^    / && test != "" { output[test] = output[test] $0 "\n"; next }
/^(PASS|\?.*no test files\])$/ { test = ""; next }
{ print; fflush() }
END {
	for (i = 1; i <= skipped; i++) print skips[i]
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
}
