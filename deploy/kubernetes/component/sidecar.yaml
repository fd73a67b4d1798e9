# A native sidecar (Kubernetes 1.29 or later): ready before the app starts, and stopped after it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      labels: {backstop: sidecar}
    spec:
      initContainers:
        - name: backstop
          image: backstop:0.3.0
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
          resources:
            requests: {cpu: 50m, memory: 32Mi} # enough for 500 open streams
            limits: {memory: 256Mi} # keep limits.memory in policy.yaml in step
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: backstop-policy, mountPath: /etc/backstop, readOnly: true} # a subPath would never be updated
            - {name: backstop-data, mountPath: /data}
      volumes:
        - name: backstop-policy
          configMap: {name: backstop-policy}
        - name: backstop-data # its keys end with the pod; ../redis keeps them
          emptyDir: {sizeLimit: 4Gi}
