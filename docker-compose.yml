# One container, on SQLite:             docker compose up
# PostgreSQL, Redis and two workers:    docker compose --profile cluster up api worker

x-oddsmith: &oddsmith
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s

# A container listens on its own network, so it needs leave to serve without keys. The ports are published on
# the host's loopback only; make a key before publishing them further.
x-local-only: &local-only
  ODDSMITH_ALLOW_UNAUTHENTICATED: "true"
  ODDSMITH_ALLOWED_HOSTS: oddsmith,api

x-cluster-settings: &cluster-settings
  ODDSMITH_DATABASE_URL: postgresql://oddsmith:${POSTGRES_PASSWORD:-oddsmith}@postgres/oddsmith
  ODDSMITH_QUEUE_URL: redis://redis:6379/0

x-cluster-member: &cluster-member
  <<: *oddsmith
  profiles: [cluster]
  volumes: [cluster-store:/store]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  oddsmith:
    <<: *oddsmith
    command: [serve, --example]
    environment: *local-only
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    volumes: [store:/store]

  api:
    <<: *cluster-member
    command: [serve, --workers, "2", --no-job-worker]
    environment:
      <<: [*local-only, *cluster-settings]
    ports: ["127.0.0.1:${CLUSTER_PORT:-8001}:8000"]

  worker:
    <<: *cluster-member
    command: [worker]
    environment: *cluster-settings
    deploy: { replicas: 2 }
    healthcheck: { disable: true }

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: oddsmith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-oddsmith}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, oddsmith]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    profiles: [cluster]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  store:
  cluster-store:
  database:
