# From the root of the checkout: docker build -f docker/Dockerfile -t leveret .
ARG BASE=debian:13-slim

FROM ${BASE} AS build
WORKDIR /src
# First, so that a change to the sources keeps this layer.
COPY scripts/common.sh scripts/
RUN bash -c 'source scripts/common.sh && install_build_packages dpkg-dev file'
COPY . .
# Each job can take 1 GiB of memory. The default is one for each core.
ARG JOBS=
RUN CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)} scripts/package


# The producer and the worker of compose.yaml.
FROM ${BASE} AS examples
RUN apt-get update -qq \
  && apt-get install -y -qq --no-install-recommends python3-pika \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /examples
COPY docker/with_amqp_url.py examples/work_queue/*.py ./
USER 65534:65534
ENTRYPOINT ["python3", "with_amqp_url.py"]


FROM ${BASE} AS broker
COPY --from=build /src/build-package/leveret_*.deb /tmp/
# The user comes first, so that a volume's owner is the same in every build.
RUN apt-get update -qq \
  && apt-get install -y -qq --no-install-recommends passwd \
  && groupadd --gid 5672 leveret \
  && useradd --uid 5672 --gid leveret --home-dir /var/lib/leveret --shell /usr/sbin/nologin leveret \
  && apt-get install -y -qq --no-install-recommends /tmp/leveret_*.deb \
  && rm -rf /tmp/leveret_*.deb /var/lib/apt/lists/*
ENV LEVERET_DATA_DIR=/var/lib/leveret LEVERET_BIND=:: LEVERET_METRICS_PORT=15692
USER 5672:5672
VOLUME /var/lib/leveret
EXPOSE 5672 15672 15692
STOPSIGNAL SIGTERM
# Not `ready`: while the disk is low, the workers that could drain it must still start.
HEALTHCHECK --interval=5s --timeout=10s --start-period=60s \
  CMD leveret health alive --url "http://127.0.0.1:${LEVERET_HTTP_PORT:-15672}"
ENTRYPOINT ["leveret"]
CMD ["serve"]
