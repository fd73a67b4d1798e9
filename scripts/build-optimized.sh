#!/usr/bin/env bash
# Builds FOLDER/backstop with profile-guided optimization: once to count, and again after a loopback load has trained it.
# Usage: scripts/build-optimized.sh FOLDER, from the project's root.
set -euo pipefail

folder=$(realpath --canonicalize-missing "$1")
scratch=$(mktemp --directory)
trap 'jobs -p | xargs --no-run-if-empty kill; rm -rf "$scratch"' EXIT

# build PROFILE TARGET...
build() {
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DBACKSTOP_PROFILE="$1" -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=12
  cmake --build "$folder" --parallel "$(nproc)" --target "${@:2}"
}

# first_match PATTERN FILE: waits for it.
first_match() {
  for _ in {1..100}; do
    grep --only-matching --perl-regexp --max-count=1 "$1" "$2" && return
    sleep 0.1
  done
  cat "$2" >&2
  return 1
}

# train MODE CONNECTIONS TURNS [HEADER]
train() {
  local turn='{"role":"user","content":"A line of a prompt, with a \"quotation\" in it.\n"}' body
  body="{\"messages\":[$(for _ in $(seq "$3"); do printf '%s,' "$turn"; done)$turn],\"model\":\"m\"}"
  printf '%s\r\n' 'POST /openai/v1/chat/completions HTTP/1.1' 'Host: localhost' 'Accept: application/json' \
    'Accept-Encoding: gzip, deflate' 'Connection: keep-alive' 'Content-Type: application/json' \
    'User-Agent: OpenAI/Python 2.0.0' 'Authorization: Bearer training' 'X-Stainless-Lang: python' \
    'x-stainless-retry-count: 0' 'x-stainless-read-timeout: 600' "${@:4}" "Content-Length: ${#body}" '' >"$scratch/request"
  printf '%s' "$body" >>"$scratch/request"
  { echo 1500 && sleep 2; } | GCOV_PREFIX=$scratch "$folder/tests/bench_client" "$1" "$port" "$2" "$scratch/request"
}

build generate backstop bench_vendor bench_client
find "$folder" -name '*.gcda' -delete
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost \
  -keyout - -out - >"$scratch/vendor.pem" 2>/dev/null
"$folder/tests/bench_vendor" 0 "$scratch" "$scratch/vendor.pem" >"$scratch/vendor.log" &
vendor=$(first_match '\d+' "$scratch/vendor.log")
echo "routes: {openai: {upstream: 'https://localhost:$vendor', ca_file: vendor.pem}}" >"$scratch/policy.yaml"
env --ignore-environment "$folder/backstop" serve --config "$scratch/policy.yaml" --listen 127.0.0.1:0 --admin off \
  --data-dir "$scratch" >"$scratch/log" 2>&1 &
proxy=$!
port=$(first_match 'http://127.0.0.1:\K\d+' "$scratch/log")

train calls 32 25
train calls 1 25
train calls 32 400
train calls 32 400 'x-short-stream: 1'
train keyed 8 25
train streams 100 25 'x-events-per-second: 100'
kill "$proxy"
wait "$proxy"

find "$folder" -name '*.o' -delete # a new profile alone would rebuild nothing
build use backstop
