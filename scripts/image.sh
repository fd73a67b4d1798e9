#!/usr/bin/env bash
# Builds the image `backstop` with buildah, which needs no engine, and runs the demo and a proxied call inside it.
# With --local-base, the Debian base is made by debootstrap and nothing is pulled.
set -euo pipefail
# shellcheck source=scripts/install.sh
source scripts/install.sh

buildah() { as_root env BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs BUILDAH_FORMAT=docker buildah "$@"; }

make_local_base() {
  buildah inspect --type image "$1" &>/dev/null && return
  install_packages debootstrap
  local container mirror
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -1)
  container=$(buildah from scratch)
  as_root debootstrap --variant=minbase bookworm "$(buildah mount "$container")" "$mirror" >/dev/null
  buildah commit --rm "$container" "$1"
}

install_packages buildah curl
base=debian:bookworm-slim
if [[ ${1:-} == --local-base ]]; then
  base=localhost/backstop-base
  make_local_base $base
fi
buildah build --build-arg BASE=$base --tag backstop .

container=$(buildah from backstop)
scratch=$(mktemp --directory)
clean_up() {
  [[ ! -f $scratch/pid ]] || as_root kill "$(<"$scratch/pid")" || true
  wait
  buildah rm "$container" >/dev/null
  rm -rf "$scratch"
}
trap clean_up EXIT
echo "Unpacked size: $(as_root du --summarize --si "$(buildah mount "$container")" | cut -f1)"
buildah run "$container" -- backstop demo

# The proxy's own admin listener stands in for a vendor, by name, so that the resolver is tried too.
chmod a+rx "$scratch"
echo 'routes: {self: {upstream: "http://localhost:18485"}}' >"$scratch/policy.yaml"
inside() {
  buildah run --volume "$scratch:/etc/backstop:ro" --env BACKSTOP_CONFIG=/etc/backstop/policy.yaml \
    --env BACKSTOP_LISTEN=127.0.0.1:18484 --env BACKSTOP_ADMIN=127.0.0.1:18485 "$container" -- "$@"
}
inside backstop serve >"$scratch/log" &
for _ in {1..20}; do
  inside backstop health 2>/dev/null && break
  sleep 0.5
done
grep --only-matching --perl-regexp '"pid":\K\d+' "$scratch/log" >"$scratch/pid"

call() { curl --silent --show-error --fail --include --noproxy '*' --header 'Idempotency-Key: 1' http://127.0.0.1:18484/self/healthz; }
call | grep 'Backstop-Attempts: 1'
call | grep 'Idempotent-Replayed: true'
