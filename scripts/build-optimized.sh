#!/usr/bin/env bash
# Builds FOLDER/backstop with profile-guided optimization: once to count, and again after a loopback load has trained it.
# Usage: scripts/build-optimized.sh FOLDER, from the project's root.
set -euo pipefail

folder=$(realpath --canonicalize-missing "$1")
scratch=$(mktemp --directory)
trap 'jobs -p | xargs --no-run-if-empty kill; rm -rf "$scratch"' EXIT

# build PROFILE TARGET...
build() {
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DBACKSTOP_PROFILE="$1" -DBACKSTOP_STATIC=ON -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' \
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

# records RECORD...: as the benchmark's programs read them.
records() {
  local record
  for record; do printf '%d\n%s' "${#record}" "$record"; done
}

# The profile is trained on this made-up traffic, and on none of that which the benchmark measures.
write_answers() {
  local start='{"id":"training","created":1,"model":"m","choices":[{"index":0,' usage='"usage":{"prompt_tokens":9,"completion_tokens":9}'
  local head=$'x-request-id: training\r\nx-ratelimit-limit-requests: 900000000\r\nx-ratelimit-remaining-requests: 899999999\r\n' end=$'\n\n'
  records "$head" "$start\"message\":{\"role\":\"assistant\",\"content\":\"An answer.\"},\"finish_reason\":\"stop\"}],$usage}" \
    text/event-stream "data: $start\"delta\":{\"role\":\"assistant\"}}]}$end" \
    "data: $start\"delta\":{},\"finish_reason\":\"stop\"}],$usage}${end}data: [DONE]$end" \
    "data: $start\"delta\":{\"content\":\"@t\"},\"finish_reason\":null}]}$end" \
    "data: $start\"finish_reason\":null,\"delta\":{\"reasoning\":\"@t\",\"content\":null}}]}$end" >"$scratch/completions"
  records "$head" '{"content":[{"text":"An answer."}],"stop_reason":"end_turn","usage":{"input_tokens":9}}' \
    text/event-stream "event: message_start"$'\n'"data: {}$end" "event: message_stop"$'\n'"data: {}$end" \
    "event: content_block_delta"$'\n'"data: {\"delta\":{\"thinking\":\"@t\"}}$end" >"$scratch/messages"
  start='{"usageMetadata":{"promptTokenCount":9},"candidates":[{"content":{"parts":[{"text":"@t"}]}'
  records "$head" "$start,\"finishReason\":\"STOP\"}]}" text/event-stream '' \
    "data: $start,\"finishReason\":\"STOP\"}]}$end" "data: $start}]}$end" >"$scratch/m:streamGenerateContent"
}

# train MODE CONNECTIONS TURNS HEADER PATH...: a path's last segment names its answers.
train() {
  local turn='{"role":"user","content":"A line of a prompt, with a \"quotation\" in it.\n"}' body head path
  body="{\"messages\":[$(for _ in $(seq "$3"); do printf '%s,' "$turn"; done)$turn],\"model\":\"m\"}"
  for path in "${@:5}"; do
    printf -v head '%s\r\n' "POST $path HTTP/1.1" 'Host: localhost' 'Accept: application/json' \
      'Accept-Encoding: gzip, deflate' 'Connection: keep-alive' 'Content-Type: application/json' \
      'User-Agent: OpenAI/JS 6.0.0' 'Authorization: Bearer training' 'X-Stainless-Lang: js' "x-shape: ${path##*/}" \
      'x-stainless-retry-count: 0' 'x-stainless-timeout: 600' "$4" "Content-Length: ${#body}" ''
    records "$head$body"
  done >"$scratch/requests"
  { echo 1500 && sleep 2; } | GCOV_PREFIX=$scratch "$folder/tests/bench_client" "$1" "$port" "$2" "$scratch/requests"
}

write_answers
build generate backstop bench_vendor bench_client
find "$folder" -name '*.gcda' -delete
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost \
  -keyout - -out - >"$scratch/vendor.pem" 2>/dev/null
"$folder/tests/bench_vendor" 0 "$scratch" "$scratch/vendor.pem" >"$scratch/vendor.log" &
vendor=$(first_match '\d+' "$scratch/vendor.log")
cat >"$scratch/policy.yaml" <<POLICY
routes:
  openai: &vendor {upstream: "https://localhost:$vendor", ca_file: vendor.pem}
  bedrock: {<<: *vendor, auth: aws, region: eu-west-1}
  groq: {<<: *vendor, pool: [{request_headers: {api-key: a}}, {request_headers: {api-key: b}}]}
POLICY
env --ignore-environment AWS_ACCESS_KEY_ID=training AWS_SECRET_ACCESS_KEY=training "$folder/backstop" serve --config "$scratch/policy.yaml" --listen 127.0.0.1:0 --admin off \
  --data-dir "$scratch" >"$scratch/log" 2>&1 &
proxy=$!
port=$(first_match 'http://127.0.0.1:\K\d+' "$scratch/log")

chat=/openai/v1/chat/completions
dialects=("$chat" /openai/v1/messages /openai/v1/models/m:streamGenerateContent)
train calls 32 25 'x-note: small' "$chat" "${dialects[@]::2}" /bedrock/v1/messages /groq/v1/chat/completions
train calls 1 25 'x-note: alone' "$chat"
train calls 32 400 'x-note: large' "$chat"
train calls 32 400 'x-short-stream: 1' "${dialects[@]}"
train keyed 8 25 'x-note: keyed' "$chat"
train streams 300 25 'x-events-per-second: 50' "${dialects[@]}"
kill "$proxy"
wait "$proxy"

find "$folder" -name '*.o' -delete # a new profile alone would rebuild nothing
build use backstop
