# Runs the operator outside the cluster, which it reaches through KUBECONFIG. See docs/deploying.md.
name: django-kube-operator

x-environment: &environment
  SECRET_KEY: ${SECRET_KEY:?set it to the output of openssl rand -hex 32}
  DATABASE_URL: postgres://operator@postgres:5432/operator
  # The password is not in DATABASE_URL, because there it would need percent-encoding.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it to the output of openssl rand -hex 32}
  REDIS_URL: redis://redis:6379/0
  ALLOWED_HOSTS: ${ALLOWED_HOSTS:-}
  OPERATOR_HTTPS: ${OPERATOR_HTTPS:-false}
  OPERATOR_MODULES: ${OPERATOR_MODULES:-}
  OPERATOR_NAMESPACES: ${OPERATOR_NAMESPACES:-}
  OPERATOR_API_QPS: ${OPERATOR_API_QPS:-}

x-app: &app
  build: .
  environment: *environment
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true

x-server: &server
  <<: *app
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=4)"]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-cluster-client: &cluster-client
  <<: *server
  # A kubeconfig is usually readable only by its owner, so run as that user.
  user: ${KUBECONFIG_OWNER:-1000}:65532
  environment:
    <<: *environment
    KUBECONFIG: /run/kubeconfig
    OPERATOR_PROBE_ADDRESS: 127.0.0.1:8000
  volumes:
    - type: bind
      source: ${KUBECONFIG:?set it to one file, such as the output of kubectl config view --minify --flatten}
      target: /run/kubeconfig
      read_only: true
      bind: {create_host_path: false}

services:
  web:
    <<: *server
    command: [gunicorn, config.wsgi, "--bind=0.0.0.0:8000", --threads=8, --no-control-socket]
    ports: ["127.0.0.1:${WEB_PORT:-8000}:8000"]

  informer:
    <<: *cluster-client
    command: [python, manage.py, runinformers]

  worker:
    <<: *cluster-client
    command: [celery, -A, config, worker, --pool=threads, --concurrency=8]
    stop_grace_period: 150s

  migrate:
    <<: *app
    command: [python, manage.py, migrate, --no-input]
    depends_on:
      postgres: {condition: service_healthy}

  redis:
    image: redis:8-alpine
    # Persistence is off, because the operator can rebuild everything in Redis.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: operator
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to the output of openssl rand -hex 32}
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # Check over TCP, so that the temporary server that initialises the database does not count as ready.
      # That server listens only on a Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=operator]
      interval: 5s

volumes:
  postgres:
