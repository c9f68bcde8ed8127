# docs/operators.md says how to use this. The settings come from a file named .env beside it.

x-heartdss: &heartdss
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    DATABASE_URL: postgres://heartdss@postgres:5432/heartdss
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put a long random password in .env}
    REDIS_URL: redis://redis:6379/0
    HEARTDSS_URL: ${HEARTDSS_URL:-}
    HEARTDSS_HOSTS: ${HEARTDSS_HOSTS:-localhost}
    HEARTDSS_PROXIES: ${HEARTDSS_PROXIES:-}
    HEARTDSS_SECRET_KEY: ${HEARTDSS_SECRET_KEY:-}
    HEARTDSS_STALL_SECONDS: ${HEARTDSS_STALL_SECONDS:-}
    HEARTDSS_TIME_ZONE: ${HEARTDSS_TIME_ZONE:-}
    HEARTDSS_EMERGENCY_NUMBER: ${HEARTDSS_EMERGENCY_NUMBER:-}
    HEARTDSS_IDLE_MINUTES: ${HEARTDSS_IDLE_MINUTES:-}
    HEARTDSS_REQUESTS_PER_MINUTE: ${HEARTDSS_REQUESTS_PER_MINUTE:-}
    HEARTDSS_KEEP_UPLOADS_HOURS: ${HEARTDSS_KEEP_UPLOADS_HOURS:-}
    HEARTDSS_KEEP_YEARS: ${HEARTDSS_KEEP_YEARS:-}
    HEARTDSS_WEB_PROCESSES: ${HEARTDSS_WEB_PROCESSES:-}
    HEARTDSS_THREADS: ${HEARTDSS_THREADS:-}
    HEARTDSS_STALE_SECONDS: ${HEARTDSS_STALE_SECONDS:-}
    HEARTDSS_STEP_MINUTES: ${HEARTDSS_STEP_MINUTES:-}
    HEARTDSS_OUTBOUND_PROXY: ${HEARTDSS_OUTBOUND_PROXY:-}
    HEARTDSS_NO_PROXY: ${HEARTDSS_NO_PROXY:-}
    HEARTDSS_CA_FILE: ${HEARTDSS_CA_FILE:-}
  volumes:
    - ${HEARTDSS_CA_FILE:-/dev/null}:${HEARTDSS_CA_FILE:-/run/no-ca-file}:ro  # at its path on the host
    - data:/data  # the generated secret key, and uploads on their way in
    - cache:/home/heartdss/.cache  # compiled kernels
  depends_on:
    prepare: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

# A worker and the sweeper each touch this file whenever they have reached the database.
x-pulse: &pulse
  test: [CMD-SHELL, 'find /tmp/heartdss-pulse -mmin -1 | grep -q .']
  interval: 15s
  start_period: 60s

services:
  prepare:
    <<: *heartdss
    command: [heartdss, prepare]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *heartdss
    command: [heartdss, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${HEARTDSS_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *heartdss
    command: [heartdss, worker, --pulse, /tmp/heartdss-pulse]
    cpu_shares: 256  # a quarter of the web server's, when they compete
    healthcheck: *pulse

  sweeper:
    <<: *heartdss
    command: [heartdss, sweeper, --pulse, /tmp/heartdss-pulse]
    healthcheck: *pulse

  postgres:
    image: postgres:17
    restart: unless-stopped
    # By default PostgreSQL logs a failed statement, and the row that it refused, with the patient in them.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, max_connections=200]
    environment:
      POSTGRES_USER: heartdss
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a long random password in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, heartdss]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]  # it holds only wake-ups, which the sweeper sends again
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  cache:
  data:
  database:
