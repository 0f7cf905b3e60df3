# One container, on SQLite:             docker compose up
# PostgreSQL, Redis and two workers:    docker compose --profile cluster up api worker

x-oddsmith: &oddsmith
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s

# Before version 28, Docker lets the local network reach ports that are published on loopback. So no service starts
# without a key: the first start makes an admin's and prints it, as `docker compose logs first-key` shows.
x-first-key: &first-key
  command: [keys, create, admin, --role, admin, --if-first]
  restart: "no"
  healthcheck: { disable: true }

x-cluster-settings: &cluster-settings
  ODDSMITH_DATABASE_URL: postgresql://oddsmith:${POSTGRES_PASSWORD:-oddsmith}@postgres/oddsmith
  ODDSMITH_QUEUE_URL: redis://redis:6379/0

x-cluster-member: &cluster-member
  <<: *oddsmith
  profiles: [cluster]
  environment: *cluster-settings
  volumes: [cluster-store:/store]
  depends_on: &servers
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  first-key:
    <<: [*first-key, *oddsmith]
    volumes: [store:/store]

  oddsmith:
    <<: *oddsmith
    command: [serve, --example]
    depends_on:
      first-key: { condition: service_completed_successfully }
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    volumes: [store:/store]

  cluster-first-key:
    <<: [*first-key, *cluster-member]

  api:
    <<: *cluster-member
    command: [serve, --workers, "2", --no-job-worker]
    depends_on:
      <<: *servers
      cluster-first-key: { condition: service_completed_successfully }
    ports: ["127.0.0.1:${CLUSTER_PORT:-8001}:8000"]

  worker:
    <<: *cluster-member
    command: [worker]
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
