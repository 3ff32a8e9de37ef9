apiVersion: apps/v1
kind: Deployment
metadata: { name: agent }
spec:
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  selector: { matchLabels: { app: agent } }
  template:
    metadata:
      labels: { app: agent }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '8083' }
    spec:
      # SIGTERM drains it. This is the drain, and the time that a session has to close.
      terminationGracePeriodSeconds: 660
      containers:
        - name: agent
          image: stride-agent
          env:
            - name: STRIDE_GRID_SECURITY_JWT_SECRET_KEY
              valueFrom: { secretKeyRef: { name: stride, key: grid-secret } }
            - { name: STRIDE_GRID_HOST, value: 'http://proxy:8082' }
            - { name: STRIDE_AGENT_CONNECTION, value: outbound }
            - { name: STRIDE_PROBE_PORT, value: '8083' }
            - { name: STRIDE_TOKEN_GROUPS, value: '[{ capacity: 5, tokenConf: { attributes: { os: linux } } }]' }
            # Longer than the longest session.
            - { name: STRIDE_GRACEFUL_SHUTDOWN_TIMEOUT, value: '600000' }
            # The agent sees the node's free disk, not its own limit, so this is what prevents an eviction.
            - { name: STRIDE_FILE_MANAGER_CONFIGURATION_MAX_SIZE_MB, value: '6144' }
            - { name: STRIDE_EXPOSE_METRICS, value: 'true' }
            - { name: STRIDE_LOGGING_FORMAT, value: json }
          ports: [{ name: http, containerPort: 8083 }]
          startupProbe: { httpGet: { path: /running, port: http }, periodSeconds: 1, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /running, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /registered, port: http }, periodSeconds: 2, timeoutSeconds: 5 }
          resources:
            # The cache, and 4 GB for sessions' directories, npm's cache, logs and what keywords write.
            requests: { cpu: '1', memory: 1Gi, ephemeral-storage: 10Gi }
            limits: { memory: 2Gi, ephemeral-storage: 10Gi }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: home, mountPath: /home/node }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: agent }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: agent }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    # The queue's depth plus the tokens in use. On the queue alone, a busy grid with nobody waiting would shrink.
    - type: External
      external:
        metric: { name: stride_token_demand }
        # The tokens of one agent.
        target: { type: AverageValue, averageValue: '5' }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: agent }
spec:
  maxUnavailable: 25%
  selector: { matchLabels: { app: agent } }
