# Takes back staged programs.
for program; do rm -f -- "$program.staged"; done
