# Adds Backstop to each Deployment that has the label `backstop: sidecar`, and points its first container at it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: backstop-policy
    files: [policy.yaml]
    options: {disableNameSuffixHash: true} # so that an edit is reloaded, and restarts no pod
  - name: backstop-urls
    literals:
      - OPENAI_BASE_URL=http://127.0.0.1:8484/openai/v1
      - ANTHROPIC_BASE_URL=http://127.0.0.1:8484/anthropic
      - GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:8484/gemini
patches:
  - path: sidecar.yaml
    target: {kind: Deployment, labelSelector: backstop=sidecar}
transformers: [base-urls.yaml]
