# The image of pod.yaml's init container and sidecar.
#
#   tar xzf selftrace-*-linux-x86_64.tar.gz
#   docker build --file tools.Dockerfile --tag selftrace:0.1.0 .
FROM debian:12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY selftrace /opt/selftrace
USER 1654
