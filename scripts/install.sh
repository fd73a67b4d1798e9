# shellcheck shell=bash
# Installs what is missing, and says so. Source it from the project's root.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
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
  local packages
  mapfile -t packages <scripts/build-packages.txt
  # Debian 12's unversioned Boost is too old. Later releases have no 1.81, and their own will do.
  grep -qs bookworm /etc/os-release || packages=("${packages[@]/1.81/}")
  install_packages "${packages[@]}" ccache
}

install_test_packages() {
  install_packages libgtest-dev libgmock-dev librapidcheck-dev redis-server
}

# Sets PYTHON to the one in build/python, which has the vendors' SDKs and the linters.
install_python_tools() {
  local home=$PWD/build/python requirements=tests/requirements.txt
  if ! cmp -s $requirements "$home/requirements.txt"; then
    echo "dev: installing $requirements into build/python" >&2
    rm -rf "$home"
    if command -v micromamba >/dev/null; then
      micromamba create --yes --quiet --prefix "$home" --channel conda-forge python=3.12 --file $requirements >&2
    else
      install_packages python3-venv
      python3 -m venv "$home"
      "$home/bin/pip" install --quiet --requirement $requirements
    fi
    cp $requirements "$home"
  fi
  export PYTHON=$home/bin/python
}

install_node_sdks() {
  command -v npm >/dev/null || install_packages nodejs npm
  command -v chromium >/dev/null || install_packages chromium
  cmp -s tests/sdk/package-lock.json tests/sdk/node_modules/installed.json && return
  echo "dev: installing the Node SDKs into tests/sdk/node_modules" >&2
  npm ci --prefix tests/sdk --silent
  cp tests/sdk/package-lock.json tests/sdk/node_modules/installed.json
}
