#!/usr/bin/env bash
# Checks the files in deploy/ with their own tools. Run it through ./dev deploy, which gives it a network of its own.
set -euo pipefail

scratch=$(mktemp --directory)
trap 'jobs -p | xargs --no-run-if-empty kill -KILL; rm -rf "$scratch"' EXIT

kube() {
  kubectl --kubeconfig /dev/null --cache-dir "$scratch/cache" --server https://127.0.0.1:6443 --token check \
    --certificate-authority "$scratch/apiserver.crt" --warnings-as-errors "$@"
}

openssl genrsa -out "$scratch/accounts.key" 2048
echo 'check,check,1,system:masters' >"$scratch/tokens.csv"
etcd --data-dir "$scratch/etcd" &>"$scratch/etcd.log" &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
  --endpoint-reconciler-type none --cert-dir "$scratch" --token-auth-file "$scratch/tokens.csv" \
  --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer https://localhost \
  --service-account-key-file "$scratch/accounts.key" --service-account-signing-key-file "$scratch/accounts.key" \
  &>"$scratch/apiserver.log" &
for _ in {1..60}; do
  kube get --raw /readyz &>/dev/null && break
  sleep 1
done
kube get --raw /readyz || { tail "$scratch/apiserver.log" && exit 1; }

for example in sidecar redis; do
  kube create namespace $example
  kube label namespace $example pod-security.kubernetes.io/{enforce,warn}=restricted
  kube --namespace $example apply --kustomize deploy/kubernetes/$example
  pod=$(kube --namespace $example get deployment app --output 'jsonpath={.spec.template.spec}')
  for part in '"restartPolicy":"Always"' '"imagePullPolicy":"IfNotPresent"' '"envFrom":[{"configMapRef":{"name":"backstop-urls-'; do
    grep --quiet --fixed-strings "$part" <<<"$pod" || { echo "$example lacks $part" >&2 && exit 1; }
  done
done

# An app's own base URL must beat ours, from `env` or from a later source.
cp -r deploy/kubernetes "$scratch/own"
printf '          %s\n' 'env: [{name: OPENAI_BASE_URL, value: own}]' 'envFrom: [{secretRef: {name: own}}]' >>"$scratch/own/sidecar/deployment.yaml"
kube --namespace sidecar apply --kustomize "$scratch/own/sidecar"
app='{.spec.template.spec.containers[0]'
order=$(kube --namespace sidecar get deployment app --output "jsonpath=$app.env[*].value} $app.envFrom[*].*.name}")
[[ $order == "own backstop-urls-"*" own" ]] || { echo "the app's own base URL is overruled: $order" >&2 && exit 1; }

docker-compose --file deploy/compose/compose.yaml config --quiet
docker-compose --file deploy/compose/compose.yaml --file deploy/compose/redis.yaml config --quiet
systemd-analyze security --offline=true --threshold=20 deploy/systemd/backstop.service | tail -1
