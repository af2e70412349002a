# Reads `go test -v=test2json`, which reports each subtest as soon as it ends.
# Prints each test's result and time, the output of failed tests, what was skipped and why, and the totals.
function show(line) { print line; fflush() }

# report prints a result. A subtest that passes within a second gets no line.
function report(result, name, elapsed) {
	gsub(/[()s]/, "", elapsed)
	elapsed -= waited[name]
	if (result == "FAIL" || name !~ /\// || elapsed >= 1) show(sprintf("%-5s %6.1fs  %s", result, elapsed < 0 ? 0 : elapsed, name))
	delete output[name]
}

{ gsub(/[\016\017\026]/, "") } # the markers that test2json reads
/^=== / { test = $3; next }
# Smoke tests run in turn. The time that one waits for its turn is not its own.
/: started after waiting [0-9.]+s$/ { waited[test] = $NF + 0; show(sprintf("%-14s %s", "start", test)); next }
/^ *--- PASS/ { passed++; report("pass", $3, $4); next }
/^ *--- FAIL/ { failed++; printf "%s", output[$3]; report("FAIL", $3, $4); next }
/^ *--- SKIP/ {
	lines = split(output[$3], line, "\n")
	sub(/^ *[^ ]*: /, "", line[lines - 1])
	skips[++skipped] = "skipped " $3 ": " line[lines - 1]
	delete output[$3]
	next
}
/^    / && test != "" { output[test] = output[test] $0 "\n"; next }
/^(PASS|\?.*no test files\])$/ { test = ""; next }
{ show($0) }
END {
	for (name in output) printf "%s did not finish:\n%s", name, output[name]
	for (i = 1; i <= skipped; i++) print skips[i]
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
}
