#!/usr/bin/env bash
# Compiles every source file for macOS with zig, against the newest headers of our libraries, such as Homebrew has.
# It links and runs nothing.
# Run it through ./dev cross macos.
set -euo pipefail

folder=build/macos
rm -rf "$folder/include"
mkdir -p "$folder/include/openssl"
ln -s "$PWD"/build/macos-tools/include/{boost,CLI,fmt,yaml-cpp} /usr/include/{nghttp2,protozero,sqlite3.h,zlib.h,zconf.h} "$folder/include"
ln -s /usr/include/openssl/* /usr/include/"$(g++ -print-multiarch)"/openssl/* "$folder/include/openssl"

compile() {
  zig c++ -target aarch64-macos.13.0 -std=c++20 -O0 -g0 -fno-sanitize=all -Wall -Wextra -Werror -Wno-missing-field-initializers \
    -Wno-missing-designated-field-initializers -Wno-nullability-completeness -I. -Ibuild/release/embedded \
    -isystem build/macos/include -DBACKSTOP_VERSION='"0"' \
    -c "$1" -o "build/macos/${1//\//_}.o"
}
export -f compile
export ZIG_GLOBAL_CACHE_DIR=$PWD/$folder/cache
# In the build's own batches, which parse the libraries' headers far less often.
sed -nE '/cmake_pch|\/tests\//d; s/^ *"file": "(.*)",?$/\1/p' build/release/compile_commands.json |
  xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'compile "$@"' bash
echo "every file compiles for macOS"
