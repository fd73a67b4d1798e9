# Makes backstop-urls the first of the container's envFrom, where any base URL that the app sets for itself beats it.
# A patch can neither add to a list that may be missing nor merge without the container's name, so this takes two steps.
apiVersion: builtin
kind: ReplacementTransformer
metadata: {name: add-base-urls}
replacements:
  - source: {kind: ConfigMap, name: backstop-urls}
    targets:
      - select: {kind: Deployment, labelSelector: backstop=sidecar}
        fieldPaths: ["spec.template.spec.containers.0.envFrom.[prefix=backstop].configMapRef.name"]
        options: {create: true}
---
apiVersion: builtin
kind: PatchTransformer
metadata: {name: put-base-urls-first}
target: {kind: Deployment, labelSelector: backstop=sidecar}
patch: |
  - {op: move, from: /spec/template/spec/containers/0/envFrom/-1, path: /spec/template/spec/containers/0/envFrom/0}
  - {op: remove, path: /spec/template/spec/containers/0/envFrom/0/prefix}
