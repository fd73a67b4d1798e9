# Stands for your own Deployment. All that it needs is the label.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  labels: {backstop: sidecar}
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8485"}
    spec:
      terminationGracePeriodSeconds: 60 # the app's own shutdown, and then shutdown.drain
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: app
          image: app:1.0
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
