# Functions that report certificates in the probe. They print no private key, even from a file that holds one.
. report.sh

# certificates NAME DIRECTORY FILE...: reports each PEM file's or kubeconfig's certificate, and when the files were written.
certificates() (
	name=$1
	cd "$2" 2>/dev/null || exit 0
	shift 2
	for path; do
		shift
		if [ -f "$path" ]; then set -- "$@" "$path"; fi
	done
	[ $# -gt 0 ] || exit 0
	section "$name-written"; stat -L -c '%Y %n' -- "$@"
	awk -v heading="$boundary $name" 'FNR == 1 { print "\n" heading, FILENAME }
		/^-+BEGIN CERTIFICATE/, /^-+END / { print } $1 == "client-certificate-data:" { print $1, $2 }' "$@"
)

# kubelet_certificate NAME KUBECONFIG PEM: reports the client certificate that the kubeconfig holds or names, or else the one in PEM.
kubelet_certificate() {
	pem=$3 only_certificate='/^-*BEGIN CERTIFICATE/,/^-*END /p'
	if [ -f "$2" ]; then
		while read -r field text; do
			case "$field $text" in
			'client-certificate: /'*) pem=$text ;;
			'client-certificate: '*) pem=${2%/*}/$text ;;
			'client-certificate-data: '*) section "$1"; printf %s "$text" | base64 -d | sed -n "$only_certificate"; return 0 ;;
			esac
		done <"$2"
	fi
	if [ -f "$pem" ]; then section "$1"; sed -n "$only_certificate" "$pem"; fi
}
