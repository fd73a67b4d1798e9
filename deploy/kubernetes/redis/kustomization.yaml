# The sidecar example with three replicas, which share their keys and cool-downs through Redis.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../sidecar, redis.yaml]
replicas:
  - {name: app, count: 3}
configMapGenerator:
  - name: backstop-policy
    behavior: replace
    files: [policy.yaml]
    options: {disableNameSuffixHash: true}
