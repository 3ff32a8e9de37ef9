apiVersion: apps/v1
kind: Deployment
metadata: { name: controller }
spec:
  replicas: 2
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  selector: { matchLabels: { app: controller } }
  template:
    metadata:
      labels: { app: controller }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '8081' }
    spec:
      # The pause before the signal, the drain, and 20 s for `after` blocks and last results.
      terminationGracePeriodSeconds: 340
      containers:
        - name: controller
          image: stride-controller
          env:
            - { name: PASSWORD, valueFrom: { secretKeyRef: { name: stride, key: redis-password } } }
            - { name: STRIDE_REDIS_URL, value: 'redis://:$(PASSWORD)@redis' }
            - { name: STRIDE_API_KEYS, valueFrom: { secretKeyRef: { name: stride, key: api-key } } }
            - name: STRIDE_GRID_SECURITY_JWT_SECRET_KEY
              valueFrom: { secretKeyRef: { name: stride, key: grid-secret } }
            - { name: STRIDE_URL, value: 'http://controller:8081' }
            - { name: STRIDE_GRACEFUL_SHUTDOWN_TIMEOUT, value: '300000' }
            # A call that waits must outlast the start of a new agent.
            - { name: STRIDE_BUSY_TIMEOUT_MS, value: '600000' }
            - { name: STRIDE_FILE_MANAGER_CONFIGURATION_MAX_SIZE_MB, value: '14400' }
            - { name: STRIDE_EXPOSE_METRICS, value: 'true' }
            - { name: STRIDE_LOGGING_FORMAT, value: json }
          ports: [{ name: http, containerPort: 8081 }]
          startupProbe: { httpGet: { path: /running, port: http }, periodSeconds: 1, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /running, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /ready, port: http }, periodSeconds: 2, timeoutSeconds: 2 }
          # Until the Service has stopped sending it new runs.
          lifecycle: { preStop: { exec: { command: [sleep, '5'] } } }
          resources:
            requests: { cpu: 500m, memory: 256Mi, ephemeral-storage: 100Mi }
            limits: { memory: 1Gi, ephemeral-storage: 500Mi }
          volumeMounts: [{ name: data, mountPath: /data }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: controller-data } }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: controller-data }
spec:
  # Replicas share it. Without such storage, run one replica on ReadWriteOnce, with the strategy Recreate.
  accessModes: [ReadWriteMany]
  # The cache, and 35 GB of packages, results and attachments.
  resources: { requests: { storage: 50Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: controller }
spec:
  selector: { app: controller }
  ports: [{ port: 8081 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: controller }
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: controller } }
