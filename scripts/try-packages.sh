#!/usr/bin/env bash
# Installs and runs the packages in build/ on minimal systems. Run it through ./dev package --try.
set -euo pipefail
# shellcheck source=scripts/install.sh
source scripts/install.sh

install_packages bubblewrap qemu-user-static
install_from_conda uv uv
install_from_conda node nodejs=22
install_node_packages tests/sdk
(install_from_conda glibc-2.34 "sysroot_linux-$(uname -m | sed s/x86_//)=2.34")

mkdir -p build/systems
deb=$(build/"$(uname -m)"/backstop --version | tr ' ' _)_$(dpkg --print-architecture).deb
for release in bookworm trixie; do
  root=build/systems/$release
  [[ -d $root ]] || make_minimal_debian $release "$root"
  as_root cp "build/$deb" "$root/tmp/"
  as_root chroot "$root" sh -ec "
    DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends /tmp/$deb >/dev/null
    backstop check /etc/backstop/backstop.yaml
    backstop demo >/dev/null
    apt-get purge --yes -qq --autoremove backstop >/dev/null"
  echo "The .deb ran on $release."
done

PROCESSORS=$* on_loopback_only "$PYTHON" -m pytest --numprocesses 2 tests/packages/test_packages.py
