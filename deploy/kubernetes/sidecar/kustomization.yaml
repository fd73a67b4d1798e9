apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml]
images:
  - {name: backstop, newTag: latest} # add newName: where you pushed it
  - {name: app, newTag: latest}
configMapGenerator:
  - name: backstop-policy
    files: [policy.yaml]
    options: {disableNameSuffixHash: true} # so that an edit is reloaded, and restarts no pod
