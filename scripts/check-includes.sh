#!/usr/bin/env bash
# Keeps dependencies flowing one way, and each library and the real clock in their corners.
set -euo pipefail

status=0

# only PATTERN PLACE...: no source outside those files and folders may match the pattern.
only() {
  local places
  places=$(IFS='|' && echo "${*:2}")
  if grep -rnE "$1" text policies proxy | grep -vE "^(proxy/)?($places)"; then
    echo "^ only these may do that: ${*:2}" >&2
    status=1
  fi
}

only '#include "proxy/' proxy
only '#include "policies/' policies 'proxy/[^a]' admin auth
only '#include "proxy/cli/' cli
only '#include "proxy/demo/' demo cli
only '#include "proxy/server/' server demo cli
only '#include "proxy/admin/' admin server
only '#include "proxy/auth/' auth server
only '#include "proxy/tracing/' tracing admin server
only '#include "proxy/downstream/' downstream admin server demo
only '#include "proxy/pipeline/' pipeline downstream admin server
only '#include "proxy/settings/' settings auth downstream tracing admin server demo cli
only '#include "proxy/store/' store settings server cli
only '#include "proxy/upstream/' upstream auth tracing admin server demo cli
only '#include "proxy/http/' http upstream downstream
only '#include "proxy/net/' net auth http upstream downstream/http2 store settings tracing admin server demo cli
only '#include "proxy/telemetry/' telemetry auth net store settings tracing admin server cli
only '#include "proxy/core/' core auth pipeline telemetry net http upstream store settings downstream tracing admin server demo cli

only '#include (<boost/asio|"proxy/net/asio)' 'net/asio.hpp' 'net/.*.cpp'
only '__APPLE__|__linux__|__GLIBC__|<sys/(epoll|inotify|eventfd|timerfd)|<malloc.h>' core/host.cpp
only '#include <boost/beast' http/parser.cpp
only '#include <yaml-cpp/' settings/yaml.cpp
only '#include <nghttp2/' upstream/http2 downstream/http2 http/nghttp2
only '#include <protozero/' tracing/otlp
only '#include <sqlite3' store
# No decision reads the trace, so the pipeline's lists of attempts and waits are written in one place each.
only 'trace\.(attempts|waits)' core/call.cpp pipeline/attempt/attempt_note pipeline/response/judge_answer.cpp \
  pipeline/call/spend/bill.cpp telemetry admin tracing
only '_clock::now|random_device' net/event_loop telemetry/log.cpp telemetry/log_line.cpp cli/progress_line
exit $status
