apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml]
components: [../component]
images:
  - {name: backstop, newName: backstop} # where you pushed it
