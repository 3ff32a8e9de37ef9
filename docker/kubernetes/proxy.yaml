apiVersion: apps/v1
kind: Deployment
metadata: { name: proxy }
spec:
  # A cache and its tunnels belong to one process. For more, add a proxy with a name and Service of its own.
  replicas: 1
  strategy: { type: Recreate }
  selector: { matchLabels: { app: proxy } }
  template:
    metadata:
      labels: { app: proxy }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '8082' }
    spec:
      terminationGracePeriodSeconds: 40
      containers:
        - name: proxy
          image: stride-proxy
          env:
            - name: STRIDE_GRID_SECURITY_JWT_SECRET_KEY
              valueFrom: { secretKeyRef: { name: stride, key: grid-secret } }
            - { name: STRIDE_GRID_URL, value: 'http://controller:8081' }
            - { name: STRIDE_GRID_PROXY_URL, value: 'http://proxy:8082' }
            - { name: STRIDE_GRID_PROXY_NAME, value: cluster }
            - { name: STRIDE_FILE_MANAGER_CONFIGURATION_MAX_SIZE_MB, value: '14400' }
            - { name: STRIDE_EXPOSE_METRICS, value: 'true' }
            - { name: STRIDE_LOGGING_FORMAT, value: json }
          ports: [{ name: http, containerPort: 8082 }]
          startupProbe: { httpGet: { path: /running, port: http }, periodSeconds: 1, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /running, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /ready, port: http }, periodSeconds: 2, timeoutSeconds: 2 }
          resources:
            requests: { cpu: 250m, memory: 256Mi, ephemeral-storage: 100Mi }
            limits: { memory: 512Mi, ephemeral-storage: 500Mi }
          volumeMounts: [{ name: data, mountPath: /data }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: proxy-cache } }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: proxy-cache }
spec:
  accessModes: [ReadWriteOnce]
  # stride cache estimate --packages=40 --sizeMb=80 --versions=3
  resources: { requests: { storage: 15Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: proxy }
spec:
  selector: { app: proxy }
  ports: [{ port: 8082 }]
