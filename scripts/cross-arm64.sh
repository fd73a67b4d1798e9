#!/usr/bin/env bash
# Builds for 64-bit Arm Linux, and makes build/arm64/emulated, which runs the result under qemu.
# Run it through ./dev cross arm64.
set -euo pipefail

folder=$PWD/build/arm64
root=$folder/root

# Installing Arm's libraries would remove this machine's, so apt only downloads them, with a state of its own.
if [[ ! -d $root ]]; then
  mkdir -p "$folder"/apt/{lists,archives}/partial
  touch "$folder/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$folder/apt"
    -o Dir::State::status="$folder/apt/status" -o Dir::Cache="$folder/apt" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  grep '^lib\|-dev$' scripts/build-packages.txt | xargs "${apt[@]}" install --yes --download-only --no-install-recommends libc6-dev
  for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  find "$root" -type l -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
fi

cmake --preset release -B "$folder/build" --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_SYSROOT="$root" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY
cmake --build "$folder/build" --parallel "$(nproc)" --target backstop

printf '#!/bin/sh\nexec %q -L %q %q "$@"\n' "$(command -v qemu-aarch64)" "$root" "$folder/build/backstop" >"$folder/emulated"
chmod +x "$folder/emulated"
