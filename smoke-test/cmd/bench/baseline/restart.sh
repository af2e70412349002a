# Runs on a controller. Stops its API server, starts the same program with the same flags, and prints the nanoseconds of each.
# The kubelet stays off afterwards, since it would start a second one.
pid=$(pgrep -xo kube-apiserver)
cp "/proc/$pid/exe" /var/tmp/kube-apiserver
cp "/proc/$pid/cmdline" /var/tmp/cmdline
systemctl stop kubelet

began=$(date +%s%N)
kill "$pid"
# A kubelet kills what hasn't stopped after 30 seconds.
timeout 30 tail --pid "$pid" -s 0.05 -f /dev/null || kill -KILL "$pid"
stopped=$(date +%s%N)
# shellcheck disable=SC2016 # The inner shell expands the variable.
systemd-run --quiet xargs -0 -a /var/tmp/cmdline sh -c 'exec /var/tmp/kube-apiserver "$@"'
timeout 120 sh -c 'until curl -fks -m 2 -o /dev/null https://localhost:6443/readyz; do sleep 0.1; done'
echo "$((stopped - began)) $(($(date +%s%N) - stopped))"
