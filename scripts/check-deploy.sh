#!/usr/bin/env bash
# Validates the files in deploy/ with their own tools: kustomize, docker-compose, promtool and systemd-analyze.
set -euo pipefail

# Debian's promtool comes with a server that starts itself, so none of the four is installed from there.
for tool in promtool systemd-analyze; do
  command -v $tool >/dev/null || { echo "install $tool first" >&2 && exit 1; }
done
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
promtool check rules deploy/prometheus/alerts.yaml
promtool test rules deploy/prometheus/alerts_test.yaml
systemd-analyze security --offline=true --threshold=20 deploy/systemd/backstop.service | tail -1
