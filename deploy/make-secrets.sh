#!/usr/bin/env bash
# Makes what a team's cache needs, for a site that has no certificates of its own.
#
#   make-secrets.sh FOLDER NAME...
#
# Each NAME is one by which clients will reach a daemon: a host, *.DOMAIN or an IPv4 address.
#
#   tls.crt, tls.key  The daemon's certificate, for a year, and its key
#   ca.crt, ca.key    What clients need to trust it, for ten years, and the key that renews it
#   access            The daemon's access file, which holds only digests
#   token             For nodes and modellers, with the role `compile`
#   admin-token       With the role `admin`
#
# Run it again to renew tls.crt. It replaces no other file.
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "usage: $0 FOLDER NAME..." >&2
  exit 2
fi
folder=$1
shift

names=()
for name in "$@"; do
  if [[ $name =~ ^[0-9.]+$ ]]; then names+=("IP:$name"); else names+=("DNS:$name"); fi
done

umask 077
mkdir -p "$folder"
cd "$folder"
if [ -e tls.crt ] && [ ! -e ca.key ]; then
  echo "$0: $folder has a tls.crt, but not the ca.key that would renew it" >&2
  exit 1
fi
for key in ca.key tls.key; do
  [ -e $key ] || openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out $key
done
[ -e ca.crt ] || openssl req -x509 -key ca.key -days 3650 -subj '/CN=stencild authority' -out ca.crt
openssl req -x509 -key tls.key -CA ca.crt -CAkey ca.key -days 365 -subj /CN=stencild \
  -addext basicConstraints=CA:FALSE -addext "subjectAltName=$(IFS=,; echo "${names[*]}")" -out tls.new
mv tls.new tls.crt

grant() {
  [ -e "$3" ] || openssl rand -hex 32 >"$3"
  echo "token $1 $2 sha256:$(tr -d '\n' <"$3" | sha256sum | cut -d ' ' -f 1)" >>access
}
if [ ! -e access ]; then
  grant team compile token
  grant admin admin admin-token
fi
