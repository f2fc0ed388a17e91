name: markerlab

x-environment: &environment
  MARKERLAB_DATABASE_URL: postgresql://markerlab:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/markerlab
  MARKERLAB_BROKER_URL: redis://redis:6379/0
  MARKERLAB_STORAGE_URL: ${MARKERLAB_STORAGE_URL:-/data/storage}
  # These come from .env or the shell. One that is set in neither is left out.
  MARKERLAB_LEASE_SECONDS:
  MARKERLAB_TASK_SECONDS:
  MARKERLAB_TASK_MEMORY_BYTES:
  MARKERLAB_JOB_CPU_SECONDS:
  MARKERLAB_MAX_JOB_CPU_SECONDS:
  MARKERLAB_CACHE_BYTES:
  MARKERLAB_MAX_UNFINISHED_JOBS:
  MARKERLAB_MAX_UPLOAD_BYTES:
  MARKERLAB_MAX_JSON_BYTES:
  MARKERLAB_MAX_EXPANDED_BYTES:
  MARKERLAB_MAX_EXPANSION_RATIO:
  MARKERLAB_MAX_ARCHIVE_MEMBERS:
  MARKERLAB_MAX_CELLS:
  MARKERLAB_WEBHOOK_HOSTS:
  SSL_CERT_FILE:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  AWS_CA_BUNDLE:
  AWS_REQUEST_CHECKSUM_CALCULATION:
  AWS_RESPONSE_CHECKSUM_VALIDATION:

x-markerlab: &markerlab
  build: .
  init: true
  restart: unless-stopped
  environment: *environment
  volumes:
    - data:/data
    - kernels:/cache
    - &authorities ${SSL_CERT_FILE:-/dev/null}:${SSL_CERT_FILE:-/run/unused}:ro
    - &s3-authorities ${AWS_CA_BUNDLE:-/dev/null}:${AWS_CA_BUNDLE:-/run/unused-s3}:ro
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-service: &service
  <<: *markerlab
  healthcheck:
    # Docker hands a site's proxy to every container, and this address is not behind it.
    test:
      - CMD
      - python
      - -c
      - import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')
    interval: 10s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: markerlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, markerlab]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only wake-up calls, so nothing needs saving.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    build: .
    command: [migrate]
    volumes: ["data:/data", *authorities, *s3-authorities]
    environment:
      <<: *environment
      MARKERLAB_API_KEY: ${MARKERLAB_API_KEY:?set MARKERLAB_API_KEY to the first admin key}
    depends_on:
      postgres: { condition: service_healthy }

  ingestion:
    <<: *service
    command: [serve, ingestion, --host, 0.0.0.0, --workers, "0"]

  selection:
    <<: *service
    command: [serve, selection, --host, 0.0.0.0, --workers, "0"]

  evaluation:
    <<: *service
    command: [serve, evaluation, --host, 0.0.0.0, --workers, "0"]

  enrichment:
    <<: *service
    command: [serve, enrichment, --host, 0.0.0.0, --workers, "0"]

  studies:
    <<: *service
    command: [serve, studies, --host, 0.0.0.0, --workers, "0"]

  worker:
    <<: *markerlab
    command: [worker]
    stop_grace_period: 30s

  nginx:
    image: nginxinc/nginx-unprivileged:stable-alpine
    restart: unless-stopped
    ports: ["${MARKERLAB_LISTEN:-127.0.0.1:8000}:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    # Not for their health: with a full disk they are unhealthy, and must still be reached to delete.
    depends_on: [ingestion, selection, evaluation, enrichment, studies]

volumes:
  data:
  database:
  kernels:
