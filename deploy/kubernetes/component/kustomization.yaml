# Adds Backstop to each Deployment that has the label `backstop: sidecar`, and points its first container at it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: backstop-policy
    files: [policy.yaml]
    options: {disableNameSuffixHash: true} # so that an edit is reloaded, and restarts no pod
  - name: backstop-urls
    literals:
      - openai=http://127.0.0.1:8484/openai/v1
      - anthropic=http://127.0.0.1:8484/anthropic
      - gemini=http://127.0.0.1:8484/gemini
    options:
      annotations: {config.kubernetes.io/local-config: "true"} # only a source for the replacements
patches:
  - path: sidecar.yaml
    target: {kind: Deployment, labelSelector: backstop=sidecar}
# A patch would have to know the container's name.
replacements:
  - source: {kind: ConfigMap, name: backstop-urls, fieldPath: data.openai}
    targets:
      - select: {kind: Deployment, labelSelector: backstop=sidecar}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=OPENAI_BASE_URL].value"]
        options: {create: true}
  - source: {kind: ConfigMap, name: backstop-urls, fieldPath: data.anthropic}
    targets:
      - select: {kind: Deployment, labelSelector: backstop=sidecar}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=ANTHROPIC_BASE_URL].value"]
        options: {create: true}
  - source: {kind: ConfigMap, name: backstop-urls, fieldPath: data.gemini}
    targets:
      - select: {kind: Deployment, labelSelector: backstop=sidecar}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=GOOGLE_GEMINI_BASE_URL].value"]
        options: {create: true}
