# Notes that the round of reboots is complete.
. change.sh
. boot.sh
read -r round job from _ <"$reboot_note" || :
put "$reboot_note" 600 "$round $job $from closed"
