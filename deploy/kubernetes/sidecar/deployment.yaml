# Backstop as a native sidecar (Kubernetes 1.29 or later): ready before the app starts, and stopped after it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8485"}
    spec:
      terminationGracePeriodSeconds: 60 # the app's own shutdown, and then shutdown.drain
      securityContext: {fsGroup: 65532}
      initContainers:
        - name: backstop
          image: backstop
          restartPolicy: Always
          env:
            - {name: BACKSTOP_CONFIG, value: /etc/backstop/policy.yaml}
            - {name: BACKSTOP_LISTEN, value: "127.0.0.1:8484"} # this pod only
          ports:
            - {name: backstop-admin, containerPort: 8485}
          startupProbe:
            httpGet: {path: /readyz, port: 8485}
            periodSeconds: 1
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /readyz, port: 8485}
          livenessProbe:
            httpGet: {path: /healthz, port: 8485}
          # From docs/performance.md: the request carries 500 open streams, and the limit covers the buffer pools
          # in docs/limits.md.
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: backstop-policy, mountPath: /etc/backstop, readOnly: true} # a subPath would never be updated
            - {name: backstop-data, mountPath: /data}
      containers:
        - name: app
          image: app
          env:
            - {name: OPENAI_BASE_URL, value: "http://127.0.0.1:8484/openai/v1"}
            - {name: ANTHROPIC_BASE_URL, value: "http://127.0.0.1:8484/anthropic"}
            - {name: GOOGLE_GEMINI_BASE_URL, value: "http://127.0.0.1:8484/gemini"}
      volumes:
        - name: backstop-policy
          configMap: {name: backstop-policy}
        - name: backstop-data # its keys end with the pod; ../redis keeps them
          emptyDir: {sizeLimit: 4Gi}
