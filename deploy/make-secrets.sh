#!/usr/bin/env bash
# Makes what a team's cache needs, for a site that has no certificates of its own.
#
#   make-secrets.sh FOLDER NAME...
#
# Each NAME is one by which clients will reach a daemon: a host, *.DOMAIN or an IPv4 address.
#
#   tls.crt, tls.key  The daemon's certificate, for a year, and its key
#   ca.crt            What clients need to trust it
#   access            The daemon's access file, which holds only digests
#   token             For nodes and modellers, with the role `compile`
#   admin-token       With the role `admin`
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "usage: $0 FOLDER NAME..." >&2
  exit 2
fi
folder=$1
shift
if [ -n "$(ls -A "$folder" 2>/dev/null)" ]; then
  echo "$0: $folder is not empty, and nothing in it will be replaced" >&2
  exit 1
fi

names=()
for name in "$@"; do
  if [[ $name =~ ^[0-9.]+$ ]]; then names+=("IP:$name"); else names+=("DNS:$name"); fi
done

umask 077
mkdir -p "$folder"
cd "$folder"
# It signs itself, so there is no authority's key to guard.
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=stencild \
  -addext "subjectAltName=$(IFS=,; echo "${names[*]}")" -keyout tls.key -out tls.crt
cp tls.crt ca.crt

grant() {
  openssl rand -hex 32 >"$3"
  echo "token $1 $2 sha256:$(tr -d '\n' <"$3" | sha256sum | cut -d ' ' -f 1)" >>access
}
grant team compile token
grant admin admin admin-token
