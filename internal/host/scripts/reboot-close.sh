# Notes that the round of reboots is complete.
. change.sh
. boot.sh
note=$(cat "$reboot_note")
put "$reboot_note" 600 "${note% *} closed"
