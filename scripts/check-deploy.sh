#!/usr/bin/env bash
# Validates the files in deploy/ with their own tools: kustomize, docker-compose and systemd-analyze.
set -euo pipefail

command -v systemd-analyze >/dev/null || { echo "install systemd-analyze first" >&2 && exit 1; }
if command -v micromamba >/dev/null; then
  [[ -d build/deploy-tools ]] ||
    micromamba create --yes --quiet --prefix "$PWD/build/deploy-tools" --channel conda-forge kustomize docker-compose
  PATH=$PATH:$PWD/build/deploy-tools/bin:$PWD/build/deploy-tools/libexec/docker/cli-plugins
fi

set -x
kustomize build deploy/kubernetes/sidecar | grep 'restartPolicy: Always'
kustomize build deploy/kubernetes/redis | grep 'store: redis://'
docker-compose --file deploy/compose/compose.yaml config --quiet
docker-compose --file deploy/compose/compose.yaml --file deploy/compose/redis.yaml config --quiet
systemd-analyze security --offline=true --threshold=20 deploy/systemd/backstop.service | tail -1
