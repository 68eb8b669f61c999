# Three brokers and three etcd members. docs/docker.md explains them.
name: leveret-cluster

x-etcd: &etcd
  image: gcr.io/etcd-development/etcd:v3.5.16
  restart: unless-stopped

x-etcd-settings: &etcd-settings
  ETCD_DATA_DIR: /var/lib/etcd
  ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
  ETCD_INITIAL_CLUSTER: etcd-1=http://etcd-1:2380,etcd-2=http://etcd-2:2380,etcd-3=http://etcd-3:2380

# Without an image's name, since three builds of one name can collide.
x-broker: &broker
  build: {context: .., dockerfile: docker/Dockerfile, target: broker}
  depends_on: [etcd-1, etcd-2, etcd-3]
  secrets: [cluster-secret]
  read_only: true
  cap_drop: [ALL]
  ulimits:
    nofile: 65536
  stop_grace_period: 1m
  restart: unless-stopped

x-broker-settings: &broker-settings
  LEVERET_CLUSTER_ETCD: http://etcd-1:2379,http://etcd-2:2379,http://etcd-3:2379
  LEVERET_CLUSTER_SECRET_FILE: /run/secrets/cluster-secret
  # These two apply only while the cluster is new.
  LEVERET_DEFAULT_USER: &user ${LEVERET_USER:-admin}
  LEVERET_DEFAULT_PASSWORD: &password ${LEVERET_PASSWORD:?choose a password, and put it in docker/.env}
  # For `leveret status` in a container.
  LEVERET_USER: *user
  LEVERET_PASSWORD: *password

services:
  etcd-1:
    <<: *etcd
    environment:
      <<: *etcd-settings
      ETCD_NAME: etcd-1
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-1:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-1:2380
    volumes: ["etcd-1:/var/lib/etcd"]

  etcd-2:
    <<: *etcd
    environment:
      <<: *etcd-settings
      ETCD_NAME: etcd-2
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-2:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-2:2380
    volumes: ["etcd-2:/var/lib/etcd"]

  etcd-3:
    <<: *etcd
    environment:
      <<: *etcd-settings
      ETCD_NAME: etcd-3
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-3:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-3:2380
    volumes: ["etcd-3:/var/lib/etcd"]

  broker-1:
    <<: *broker
    environment:
      <<: *broker-settings
      LEVERET_NODE_NAME: broker-1
      LEVERET_CLUSTER_ADVERTISE: broker-1
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    volumes: ["broker-1:/var/lib/leveret"]

  broker-2:
    <<: *broker
    environment:
      <<: *broker-settings
      LEVERET_NODE_NAME: broker-2
      LEVERET_CLUSTER_ADVERTISE: broker-2
    ports: ["127.0.0.1:5673:5672", "127.0.0.1:15673:15672"]
    volumes: ["broker-2:/var/lib/leveret"]

  broker-3:
    <<: *broker
    environment:
      <<: *broker-settings
      LEVERET_NODE_NAME: broker-3
      LEVERET_CLUSTER_ADVERTISE: broker-3
    ports: ["127.0.0.1:5674:5672", "127.0.0.1:15674:15672"]
    volumes: ["broker-3:/var/lib/leveret"]

secrets:
  cluster-secret: {file: ./cluster-secret}

volumes:
  etcd-1:
  etcd-2:
  etcd-3:
  broker-1:
  broker-2:
  broker-3:
