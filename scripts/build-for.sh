#!/usr/bin/env bash
# Builds build/PROCESSOR/backstop, which is what the packages and the image hold.
# Usage: scripts/build-for.sh x86_64|aarch64, from the project's root.
set -euo pipefail

if [[ $1 == "$(uname -m)" ]]; then
  scripts/build-optimized.sh "build/$1"
else
  scripts/build-cross.sh "$1" "build/$1"
fi
