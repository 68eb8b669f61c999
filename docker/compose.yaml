# The broker, a producer and a worker. docs/docker.md explains them.
name: leveret

x-example: &example
  build: {context: .., dockerfile: docker/Dockerfile, target: examples}
  pull_policy: build
  environment:
    AMQP_ADDRESS: broker:5672
    AMQP_USER: &user ${LEVERET_USER:-admin}
    AMQP_PASSWORD: &password ${LEVERET_PASSWORD:?choose a password, and put it in docker/.env}
  depends_on:
    broker: {condition: service_healthy}

services:
  broker:
    image: leveret
    build: {context: .., dockerfile: docker/Dockerfile, target: broker}
    pull_policy: build
    environment:
      # These two apply only while the volume is new.
      LEVERET_DEFAULT_USER: *user
      LEVERET_DEFAULT_PASSWORD: *password
      # For `docker compose exec broker leveret status`.
      LEVERET_USER: *user
      LEVERET_PASSWORD: *password
    ports:
      - 127.0.0.1:5672:5672
      - 127.0.0.1:15672:15672
    volumes:
      - data:/var/lib/leveret
    read_only: true
    cap_drop: [ALL]
    ulimits:
      nofile: 65536
    stop_grace_period: 1m
    restart: unless-stopped

  producer:
    <<: *example
    command: [producer.py, resize-1, resize-2]

  worker:
    <<: *example
    command: [worker.py]
    stop_signal: SIGINT
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus
    restart: unless-stopped

volumes:
  data:
  metrics:
