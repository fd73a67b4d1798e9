#!/usr/bin/env bash
# Run it through ./dev format, which installs the tools.
set -euo pipefail

git ls-files -z --cached --others --exclude-standard '*.cpp' '*.hpp' | xargs -0 clang-format -i
"$PYTHON" -m ruff check --quiet --select I --fix
"$PYTHON" -m ruff format --quiet
