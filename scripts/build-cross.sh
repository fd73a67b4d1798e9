#!/usr/bin/env bash
# Builds FOLDER/backstop for another processor than this machine's, with no profile, since that takes running it.
# FOLDER/root gets that processor's libraries. Usage: scripts/build-cross.sh aarch64|x86_64 FOLDER, from the project's root.
set -euo pipefail
# shellcheck source=scripts/install.sh
source scripts/install.sh

processor=$1
folder=$(realpath --canonicalize-missing "$2")
root=$folder/root
architecture=$(debian_architecture "$processor")
install_packages "g++-${processor/_/-}-linux-gnu"

# Installing its libraries would remove this machine's, so apt only downloads them, with a state of its own.
if [[ ! -d $root ]]; then
  mkdir -p "$folder"/apt/{lists,archives}/partial
  touch "$folder/apt/status"
  apt=(apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" -o Dir::State="$folder/apt"
    -o Dir::State::status="$folder/apt/status" -o Dir::Cache="$folder/apt" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  grep '^lib\|-dev$' scripts/build-packages.txt | xargs "${apt[@]}" install --yes --download-only --no-install-recommends libc6-dev
  for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  find "$root" -type l -lname '/*' | while read -r link; do ln -sfnr "$root$(readlink "$link")" "$link"; done
fi

cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DBACKSTOP_STATIC=ON -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=12 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$processor" \
  -DCMAKE_CXX_COMPILER="$processor-linux-gnu-g++" -DCMAKE_SYSROOT="$root" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY
cmake --build "$folder" --parallel "$(nproc)" --target backstop
