# Redis, workers and the HTTP service. docs/service.md says how to start them.
name: nope-synth

x-synth: &synth
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    redis:
      condition: service_healthy

x-broker: &broker
  SYNTH_BROKER_URL: redis://:${REDIS_PASSWORD:?put REDIS_PASSWORD in .env, for instance from openssl rand -hex 24}@redis:6379/0
  SYNTH_KEEP_SECONDS: ${SYNTH_KEEP_SECONDS:-604800}
  SYNTH_LEASE_SECONDS: ${SYNTH_LEASE_SECONDS:-15}
  SYNTH_RESULT_BYTES: ${SYNTH_RESULT_BYTES:-67108864}

services:
  redis:
    image: redis:7.2-alpine
    user: redis
    restart: unless-stopped
    # A job is on disk before its id is given out, and no record is evicted to make room. Near maxmemory the
    # service refuses new jobs; without it, Redis would grow until the system kills it.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      retries: 12

  worker:
    <<: *synth
    command: [synth, worker, --jobs, "${SYNTH_WORKER_JOBS:-2}"]
    environment: *broker
    healthcheck:
      test: [CMD, synth, worker, --check]
      interval: 30s
      timeout: 10s
      start_period: 30s

  api:
    <<: *synth
    command: [synth, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *broker
      SYNTH_API_TOKEN: ${SYNTH_API_TOKEN:?put SYNTH_API_TOKEN in .env, for instance from openssl rand -hex 24}
    ports:
      - ${SYNTH_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

volumes:
  redis:
