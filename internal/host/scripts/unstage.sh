# Removes the staged copies of the programs in the arguments.
. change.sh
for program; do rm -f -- "$program.staged"; done
