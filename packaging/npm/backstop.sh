#!/bin/sh
# Becomes the program in this platform's package, so that signals and the exit status need no passing on.

case "$(uname -sm)" in
"Linux x86_64") package=backstop-proxy-linux-x64 ;;
"Linux aarch64") package=backstop-proxy-linux-arm64 ;;
*)
  echo "backstop: npm has no build for $(uname -sm), so build it from its source" >&2
  exit 1
  ;;
esac

# As Node looks for a module.
folder=$(readlink -f "$0")
while [ -n "$folder" ]; do
  folder=${folder%/*}
  program=$folder/node_modules/$package/bin/backstop
  [ -x "$program" ] && exec "$program" "$@"
done
echo "backstop: $package is missing: install it too, or install again with optional dependencies" >&2
exit 1
