#!/usr/bin/env bash
# Builds the image `backstop` with buildah, which needs no engine, and runs the demo and a proxied call inside it,
# the second under a read-only root.
# With --local-base, the Debian base is made by debootstrap and nothing is pulled. Another PROCESSOR's is run by qemu.
set -euo pipefail
# shellcheck source=scripts/install.sh
source scripts/install.sh

buildah() { as_root env BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs BUILDAH_FORMAT=docker buildah "$@"; }

make_local_base() {
  buildah inspect --type image "$1" &>/dev/null && return
  local container
  container=$(buildah from scratch)
  make_minimal_debian bookworm "$(buildah mount "$container")"
  buildah commit --rm "$container" "$1"
}

install_packages buildah bubblewrap curl
base=debian:bookworm-slim
if [[ ${1:-} == --local-base ]]; then
  base=localhost/backstop-base
  make_local_base $base
  shift
fi
processor=${1:-$(uname -m)}
platform=linux/$(debian_architecture "$processor")
# Unlike Docker, Debian's buildah does not set BUILDPLATFORM.
buildah build --platform "$platform" --build-arg BUILDPLATFORM="linux/$(debian_architecture "$(uname -m)")" \
  --build-arg BASE=$base --tag backstop .

container=$(buildah from --pull-never --platform "$platform" backstop)
root=$(buildah mount "$container")
program=(backstop)
echo "Unpacked size: $(as_root du --summarize --si "$root" | cut -f1)"
if [[ $processor != "$(uname -m)" ]]; then
  install_packages qemu-user-static
  as_root cp "$(command -v "qemu-$processor-static")" "$root/qemu"
  program=(/qemu /usr/bin/backstop)
fi
scratch=$(mktemp --directory)
clean_up() {
  [[ ! -f $scratch/pid ]] || as_root kill "$(<"$scratch/pid")" || true
  wait
  buildah rm "$container" >/dev/null
  as_root rm -rf "$scratch"
}
trap clean_up EXIT
buildah tag backstop "$(buildah run "$container" -- "${program[@]}" --version | tr ' ' :)"
buildah run "$container" -- "${program[@]}" demo

# The proxy's own admin listener stands in for a vendor, by name, so that the resolver is tried too.
chmod a+rx "$scratch"
mkdir --mode 777 "$scratch/data"
echo 'routes: {self: {upstream: "http://localhost:18485", repeatable: false}}' >"$scratch/policy.yaml"
echo '127.0.0.1 localhost' | as_root tee "$root/etc/hosts" >/dev/null # as a container engine would
inside() {
  as_root bwrap --ro-bind "$root" / --bind "$scratch" /data --unshare-user --uid 65532 --gid 65532 --clearenv \
    --setenv PATH /usr/bin --setenv BACKSTOP_CONFIG /data/policy.yaml --setenv BACKSTOP_DATA_DIR /data/data \
    --setenv BACKSTOP_LISTEN 127.0.0.1:18484 --setenv BACKSTOP_ADMIN 127.0.0.1:18485 "$@"
}
inside "${program[@]}" serve >"$scratch/log" &
for _ in {1..20}; do
  inside "${program[@]}" health 2>/dev/null && break
  sleep 0.5
done
grep --only-matching --perl-regexp '"pid":\K\d+' "$scratch/log" >"$scratch/pid"

call() { curl --silent --show-error --fail --include --noproxy '*' --header 'Idempotency-Key: 1' http://127.0.0.1:18484/self/healthz; }
call | grep 'Backstop-Attempts: 1'
call | grep 'Idempotent-Replayed: true'
