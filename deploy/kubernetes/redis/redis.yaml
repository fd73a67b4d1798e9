apiVersion: v1
kind: Service
metadata:
  name: backstop-redis
spec:
  selector: {app: backstop-redis}
  ports:
    - port: 6379
---
# It holds responses and has no password, so only pods with the sidecar may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: backstop-redis
spec:
  podSelector:
    matchLabels: {app: backstop-redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {backstop: sidecar}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: backstop-redis
spec:
  serviceName: backstop-redis
  selector:
    matchLabels: {app: backstop-redis}
  template:
    metadata:
      labels: {app: backstop-redis}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7
          args: [--appendonly, "yes", --maxmemory, 512mb, --maxmemory-policy, noeviction]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          resources:
            limits: {memory: 1Gi}
          readinessProbe:
            tcpSocket: {port: 6379}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
