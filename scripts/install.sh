# shellcheck shell=bash
# Installs what is missing, and says so. Source it from the project's root.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

is_macos() { [[ $(uname -s) == Darwin ]]; }

debian_architecture() {
  case $1 in
  x86_64) echo amd64 ;;
  aarch64) echo arm64 ;;
  *)
    echo "dev: the processor must be x86_64 or aarch64, and not $1" >&2
    return 2
    ;;
  esac
}

install_from_homebrew() {
  local formula
  for formula; do
    brew list --formula "$formula" &>/dev/null || brew install --quiet "$formula" >&2
  done
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: this is not Debian or Ubuntu, so install the equivalents of these yourself: $*" >&2
    return
  fi
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  echo "dev: installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
  if is_macos; then
    install_from_homebrew boost ccache cli11 cmake fmt libnghttp2 ninja openssl@3 protozero yaml-cpp
    CMAKE_PREFIX_PATH=$(brew --prefix openssl@3):$(brew --prefix)
    export CMAKE_PREFIX_PATH
    return
  fi
  local packages
  read -r -a packages < <(xargs <scripts/build-packages.txt)
  # Debian 12's unversioned Boost is too old. Later releases have no 1.81, and their own will do.
  grep -qs bookworm /etc/os-release || packages=("${packages[@]/1.81/}")
  install_packages "${packages[@]}" ccache
}

install_test_packages() {
  install_packages libgtest-dev libgmock-dev librapidcheck-dev redis-server strace
}

# install_python HOME REQUIREMENTS
install_python() {
  cmp -s "$2" "$1/requirements.txt" && return
  echo "dev: installing $2 into $1" >&2
  rm -rf "$1"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge python=3.12 --file "$2" >&2
  else
    if is_macos; then install_from_homebrew python; else install_packages python3-venv; fi
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --requirement "$2"
  fi
  cp "$2" "$1/requirements.txt"
}

# Sets PYTHON to the one in build/python, which has the vendors' SDKs and the linters.
install_python_tools() {
  install_python "$PWD/build/python" tests/requirements.txt
  export PYTHON=$PWD/build/python/bin/python
}

# install_from_conda FOLDER PACKAGE...: puts its programs first on PATH.
install_from_conda() {
  if ! command -v micromamba >/dev/null; then
    echo "dev: install micromamba, or else these yourself: ${*:2}" >&2
    return
  fi
  [[ -d build/$1/conda-meta ]] || micromamba create --yes --quiet --prefix "$PWD/build/$1" --channel conda-forge "${@:2}" >&2
  export PATH=$PWD/build/$1/bin:$PATH
}

# install_node_packages FOLDER
install_node_packages() {
  if is_macos && ! command -v npm >/dev/null; then install_from_homebrew node; fi
  # The newest SDKs need Node 22.
  node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null || install_from_conda node nodejs=22
  command -v npm >/dev/null || install_packages nodejs npm
  cmp -s "$1/package-lock.json" "$1/node_modules/installed.json" && return
  echo "dev: installing $1/package.json" >&2
  npm ci --prefix "$1" --silent
  cp "$1/package-lock.json" "$1/node_modules/installed.json"
}

install_node_sdks() {
  command -v chromium >/dev/null || install_packages chromium
  install_node_packages tests/sdk
}

# Runs a command where there is no network but loopback, so that no client can reach a real vendor.
on_loopback_only() {
  install_packages iproute2
  unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}

# unpack_program PROGRAM PACKAGE: for a package that would start a server if it were installed.
unpack_program() {
  export PATH=$PATH:$PWD/build/unpacked/usr/bin:$PWD/build/unpacked/usr/sbin
  command -v "$1" >/dev/null && return
  echo "dev: unpacking $2 into build/unpacked" >&2
  mkdir -p build/unpacked
  as_root apt-get update -qq
  (cd build/unpacked && apt-get download -qq "$2" && dpkg-deb --extract "$2"_*.deb .)
}

# make_minimal_debian RELEASE FOLDER, from the mirror that this machine uses.
make_minimal_debian() {
  install_packages debootstrap
  local mirror
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1)
  as_root debootstrap --variant=minbase "$1" "$2" "$mirror" >/dev/null
  as_root chmod 755 "$2"
}
