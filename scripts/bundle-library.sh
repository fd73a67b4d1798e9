#!/usr/bin/env bash
# Copies a shared library of Debian's, and its licence, to where an installed backstop looks first.
# Usage: bundle-library.sh LIBRARY PREFIX
set -euo pipefail

library=$(realpath "$1")
name=$(objdump --private-headers "$library" | awk '$1 == "SONAME" { print $2 }')
package=$(dpkg-query --search "*/${library##*/}" | cut -d: -f1)
install -D --mode 644 "$library" "$2/lib/backstop/$name"
install -D --mode 644 "/usr/share/doc/$package/copyright" "$2/share/doc/backstop/copyright.$package"
