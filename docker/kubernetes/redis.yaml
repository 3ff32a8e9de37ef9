# Redis holds only what the grid can rebuild, so it has no volume.
apiVersion: apps/v1
kind: Deployment
metadata: { name: redis }
spec:
  strategy: { type: Recreate }
  selector: { matchLabels: { app: redis } }
  template:
    metadata: { labels: { app: redis } }
    spec:
      containers:
        - name: redis
          image: redis:7
          command: [redis-server, --save, '', --requirepass, $(PASSWORD)]
          env:
            - { name: PASSWORD, valueFrom: { secretKeyRef: { name: stride, key: redis-password } } }
          readinessProbe: { tcpSocket: { port: 6379 }, periodSeconds: 2 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
---
apiVersion: v1
kind: Service
metadata: { name: redis }
spec:
  selector: { app: redis }
  ports: [{ port: 6379 }]
