# A whole grid on one machine: docker compose up --build --wait
# docs/containers.md explains it.
name: stride

x-build: &build
  context: .
  dockerfile: docker/Dockerfile
  args:
    NODE_IMAGE: ${STRIDE_NODE_IMAGE:-node:24-slim}

x-service: &service
  restart: unless-stopped
  # Longer than a service drains.
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-health: &health
  interval: 3s
  timeout: 10s
  retries: 5
  start_period: 60s

services:
  secrets:
    build: { <<: *build, target: base }
    user: '0'
    network_mode: none
    entrypoint: [node, /make-secrets.mjs]
    volumes:
      - ./docker/make-secrets.mjs:/make-secrets.mjs:ro
      - grid-secret:/secrets/grid
      - control-secrets:/secrets/control

  redis:
    <<: *service
    image: ${STRIDE_REDIS_IMAGE:-redis:7}
    user: '999:999'
    command: [redis-server, /secrets/control/redis.conf]
    networks: [control]
    volumes: [control-secrets:/secrets/control:ro]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD-SHELL, 'REDISCLI_AUTH=$$(cat /secrets/control/redis-password) redis-cli ping | grep -q PONG']

  controller:
    <<: *service
    build: { <<: *build, target: controller }
    environment:
      STRIDE_URL: http://controller:8081
      STRIDE_REDIS_URL_FILE: /secrets/control/redis-url
      STRIDE_API_KEYS_FILE: /secrets/control/api-key
      STRIDE_GRID_SECURITY_JWT_SECRET_KEY_FILE: /secrets/grid/key
      STRIDE_EXPOSE_METRICS: 'true'
    networks: [control]
    ports: ['127.0.0.1:${CONTROLLER_PORT:-8081}:8081']
    volumes: [controller-data:/data, grid-secret:/secrets/grid:ro, control-secrets:/secrets/control:ro]
    depends_on:
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, node, -e, "http.get('http://127.0.0.1:8081/ready', (r) => process.exit(+(r.statusCode > 200)))"]

  proxy:
    <<: *service
    build: { <<: *build, target: proxy }
    environment:
      STRIDE_GRID_URL: http://controller:8081
      STRIDE_GRID_PROXY_URL: http://proxy:8082
      STRIDE_GRID_PROXY_NAME: compose
      STRIDE_GRID_SECURITY_JWT_SECRET_KEY_FILE: /secrets/grid/key
      STRIDE_EXPOSE_METRICS: 'true'
    networks: [control, site]
    ports: ['127.0.0.1:${PROXY_PORT:-8082}:8082']
    volumes: [proxy-cache:/data, grid-secret:/secrets/grid:ro]
    depends_on:
      controller: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, node, -e, "http.get('http://127.0.0.1:8082/ready', (r) => process.exit(+(r.statusCode > 200)))"]

  agent:
    <<: *service
    build: { <<: *build, target: agent }
    scale: 2
    environment:
      STRIDE_GRID_HOST: http://proxy:8082
      STRIDE_AGENT_CONNECTION: outbound
      STRIDE_PROBE_PORT: 8083
      STRIDE_TOKEN_GROUPS: '[{ capacity: ${AGENT_TOKENS:-5}, tokenConf: { attributes: { os: linux } } }]'
      STRIDE_GRID_SECURITY_JWT_SECRET_KEY_FILE: /secrets/grid/key
      STRIDE_EXPOSE_METRICS: 'true'
    networks: [site]
    # Without a name, each replica gets a volume of its own.
    volumes: [/data, grid-secret:/secrets/grid:ro]
    depends_on:
      proxy: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, node, -e, "http.get('http://127.0.0.1:8083/registered', (r) => process.exit(+(r.statusCode > 200)))"]

  # docker compose run --rm cli ap execute --package=examples/web-shop -ep shareShop=true
  cli:
    profiles: [cli]
    build: { <<: *build, target: cli }
    environment:
      STRIDE_STEP_URL: http://controller:8081
      STRIDE_TOKEN_FILE: /secrets/control/api-key
    networks: [control]
    working_dir: /work
    volumes: ['.:/work', control-secrets:/secrets/control:ro]

networks:
  control:
  site:

volumes:
  grid-secret:
  control-secrets:
  controller-data:
  proxy-cache:
