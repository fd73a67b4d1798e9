#!/usr/bin/env bash
# Makes the .deb and the tarball in build/. Run it on the oldest Debian that they are for.
# With --try, it then installs and runs both on a minimal Debian 12 and 13. Run it through ./dev package.
set -euo pipefail
# shellcheck source=scripts/install.sh
source scripts/install.sh

rm -rf build/backstop_*.deb build/backstop-*-linux-*
cpack --config build/optimized/CPackConfig.cmake -B build
name=$(build/optimized/backstop --version | tr ' ' -)-linux-$(uname --machine)
for component in Unspecified libraries tarball; do
  cmake --install build/optimized --strip --component $component --prefix "build/$name" >/dev/null
done
tar --create --gzip --owner 0 --group 0 --file "build/$name.tar.gz" --directory build "$name"
ls -l build/backstop_*.deb "build/$name.tar.gz"
[[ ${1-} == --try ]] || exit 0

for release in bookworm trixie; do
  root=$(mktemp --directory)
  make_minimal_debian $release "$root"
  as_root tar --extract --file "build/$name.tar.gz" --directory "$root/opt"
  as_root cp build/backstop_*.deb "$root/tmp/"
  as_root chroot "$root" sh -ec "
    export DEBIAN_FRONTEND=noninteractive
    apt-get install --yes -qq --no-install-recommends openssl >/dev/null
    LD_ORIGIN_PATH=/opt/$name/bin /opt/$name/bin/backstop demo # there is no /proc to tell it that
    apt-get install --yes -qq --no-install-recommends /tmp/backstop_*.deb >/dev/null
    backstop check /etc/backstop/backstop.yaml
    backstop run --data-dir /tmp/data -- true
    backstop demo"
  echo "Both ran on $release."
  as_root rm -rf --one-file-system "$root"
done
