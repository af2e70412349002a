# Starts a script that restarts something. It keeps a journal of the files that the restart replaces, so that they can be put back.
# The journal is on disk, and lasts until the host is back. Line N of `paths` has its old content in the file N, if it had any.
. change.sh
restart_note=/var/lib/nodectl/restarting
journal=/var/lib/nodectl/undo
waiting_units=/var/lib/nodectl/waiting-units
# scratch is for files that must not outlive the script.
scratch=/run/nodectl/scratch

# begin_restart [upgrade]: from here on, put, edit, remove and set_environment save the old file, and a failure undoes it all.
# The word is for an upgrade that can't be undone. No earlier file may come back after it.
begin_restart() {
	rm -rf $scratch
	mkdir -m 700 $scratch
	trap 'set +e; undo_after_failure; rm -rf $scratch' EXIT
	open_journal "${1:-}"
}

open_journal() {
	(put $restart_note 600 '') # In a subshell, because the caller may have a draft of its own.
	if [ -n "$1" ] || changed_since_journal; then rm -rf $journal; fi
	[ -z "$1" ] || return 0
	install -d -m 700 $journal
	touch $journal/paths $journal/commands
	journaling=yes
}

# close_journal: from here on, nothing is undone.
close_journal() {
	rm -rf $journal
	journaling=''
}

# end_restart TIME: ends a restart that worked, and prints the time.
end_restart() {
	trap - EXIT
	rm -rf $scratch
	echo "$1"
}

# changed_since_journal: succeeds if something else wrote a saved file after an interrupted restart. The saved files are then out of date.
changed_since_journal() {
	[ -e $journal/paths ] || return 1
	# shellcheck disable=SC2094 # find only reads the time of the file.
	while IFS= read -r saved_path; do
		[ -z "$(find "$saved_path" -newer $journal/paths 2>/dev/null)" ] || return 0
	done <$journal/paths
	return 1
}

# save PATH: puts a file in the journal before it changes. After an interrupted restart, the older copy stays.
save() {
	if [ "${1#/run/}" != "$1" ] || grep -qxF -- "$1" $journal/paths; then return 0; fi
	saved=$journal/$(($(wc -l <$journal/paths) + 1))
	rm -f "$saved"
	if [ -e "$1" ]; then cp --preserve=all -- "$1" "$saved" && sync "$saved" || return; fi
	printf '%s\n' "$1" >>$journal/paths && sync $journal/paths
}

# on_undo COMMAND...: notes a command to run once the files are back. Call it just before a service gets the new files.
# Commands run in the order of the calls. Their words must be plain names.
on_undo() { [ -z "$journaling" ] || grep -qxF -- "$*" $journal/commands || echo "$*" >>$journal/commands; }

# restart_unit UNIT: restarts a service, or fails with its log.
restart_unit() {
	on_undo restart_unit "$1"
	systemctl daemon-reload
	systemctl reset-failed "$1" 2>/dev/null || : # A service that has just failed many times may not start again without it.
	systemctl restart "$1" || fail_with_log "$1" "$1 didn't start"
}

# restart_later UNIT: notes, before one of its files changes, that a unit must restart. An undo leaves it stopped if it is stopped now.
restart_later() {
	if grep -qsxF -- "$1" $waiting_units; then return 0; fi
	(put $waiting_units 600 "$(cat $waiting_units 2>/dev/null || :; echo "$1")
") || return
	if systemctl -q is-active "$1"; then on_undo restart_unit "$1"; else on_undo stop_unit "$1"; fi
}

stop_unit() {
	systemctl stop "$1" || : # Its unit file may be gone.
	systemctl daemon-reload
}

undo_is_pending() { [ -s $journal/paths ]; }

# undo: puts the saved files back, and restarts what had them. It writes the time of that restart into the note.
undo() {
	undo_is_pending || return 0
	journaling='' number=0
	while IFS= read -r saved_path; do
		saved=$journal/$((number += 1))
		if [ -e "$saved" ]; then
			mkdir -p -- "${saved_path%/*}"
			start_draft "$saved_path"
			cp --preserve=all -- "$saved" "$draft"
			commit
		else
			rm -f -- "$saved_path"
		fi
	done <$journal/paths
	touch $journal/paths
	stopped=0
	while read -r undo_command <&8; do $undo_command 8<&-; done 8<$journal/commands
	put $restart_note 600 "$stopped"
	rm -rf $journal
}

# undo_after_failure: undoes the restart on the host itself, because nodectl may be gone. A run that is still there reports a failure.
undo_after_failure() { (set -e; undo) >/dev/null 2>&1; }

# undo_and_tell: undoes the restart, unless that is done. It prints the time of the undo, or nothing if there was nothing to undo.
undo_and_tell() {
	undo
	[ ! -e $restart_note ] || cat $restart_note
}
