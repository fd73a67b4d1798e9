#!/usr/bin/env bash
# Run it through ./dev lint, which installs the tools.
set -euo pipefail

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
files dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources
rubocop --lint --format quiet --disable-pending-cops packaging/homebrew
! command -v actionlint >/dev/null || actionlint .github/workflows/*.yaml # Debian has none
scripts/check-includes.sh
"$PYTHON" -m ruff check --quiet
"$PYTHON" -m ruff format --check --quiet
"$PYTHON" -m mypy
node_tools=tests/sdk/node_modules/.bin
"$node_tools/eslint" --config tests/sdk/eslint.config.js tests/sdk tests/harness proxy/admin/page
"$node_tools/tsc" --noEmit --strict --allowJs --checkJs --target es2022 --module es2022 proxy/admin/page/*.{js,ts}

# clang-tidy reads the build's unity batches, which hold every source file and parse the libraries' headers far less
# often. It cannot read g++'s precompiled headers.
mkdir -p build/lint
sed -E 's/ -Winvalid-pch -include [^ ]+//' build/asan/compile_commands.json >build/lint/compile_commands.json
sed -nE '/cmake_pch/d; s/^ *"file": "(.*)",?$/\1/p' build/lint/compile_commands.json |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy --quiet -p build/lint --extra-arg=-w --extra-arg=-fno-caret-diagnostics

cmake --build build/asan --parallel "$(nproc)" --target backstop # with warnings as errors
