#!/usr/bin/env bash
# Fills FOLDER with all that the container image holds. Usage: scripts/image-root.sh PROCESSOR FOLDER
set -euo pipefail

built=$PWD/build/$1
image=$2
cmake --install "$built" --strip --prefix "$image/usr"
loader=$(readelf --program-headers "$built/backstop" | sed -nE 's/.*interpreter: (.*)]/\1/p')
cp --parents /etc/ssl/certs/ca-certificates.crt "$image"
echo 'backstop:x:65532:65532::/data:' >"$image/etc/passwd"

if [[ $1 == "$(uname -m)" ]]; then cd /; else cd "$built/root"; fi
cp --parents --dereference "${loader#/}" "lib/$1-linux-gnu"/lib{c,m}.so.6 "$image"
