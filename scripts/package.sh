#!/usr/bin/env bash
# Makes one processor's .deb, tarball, npm package and wheel in build/, and npm's launcher. Run it through ./dev package.
set -euo pipefail
# shellcheck source=scripts/install.sh
source scripts/install.sh

processor=$1
folder=build/$processor
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$folder/CMakeCache.txt")
name=backstop-$version-linux-$processor
tree=$folder/$name

check_that_it_needs_only_glibc_2_34() {
  local needs
  needs=$(readelf --wide --dynamic --version-info "$1")
  if grep -E 'NEEDED|GLIBC_' <<<"$needs" | grep -E 'NEEDED|Name:' |
    grep -vE '\[(libc|libm|ld-linux.*)\.so|GLIBC_2\.([0-9]|[12][0-9]|3[0-4])[. ]'; then
    echo "^ $1 must not need these" >&2
    return 1
  fi
}

# npm_package TEMPLATE SUFFIX PROGRAM
npm_package() {
  local package=$folder/npm$2
  rm -rf "$package"
  install -D "$3" "$package/bin/backstop"
  cp "$tree/share/doc/backstop/copyright" "$package/LICENSE"
  cp README.md "$package"
  sed "s/@VERSION@/$version/; s/@CPU@/$cpu/" "packaging/npm/$1" >"$package/package.json"
  npm pack --silent --pack-destination build "./$package" >/dev/null
}

check_that_it_needs_only_glibc_2_34 "$folder/backstop"
cpack --config "$folder/CPackConfig.cmake" -B build -D CPACK_DEBIAN_PACKAGE_ARCHITECTURE="$(debian_architecture "$processor")" >/dev/null

rm -rf "$tree"
cmake --install "$folder" --strip --prefix "$tree" >/dev/null
tar --create --gzip --owner 0 --group 0 --file "build/$name.tar.gz" --directory "$folder" "$name"

cpu=$(debian_architecture "$processor" | sed s/amd64/x64/)
npm_package platform.json "-$cpu" "$tree/bin/backstop"
npm_package launcher.json "" packaging/npm/backstop.sh
"$PYTHON" packaging/make_wheel.py "$tree" "$version" "$processor" build
