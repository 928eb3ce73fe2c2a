# Adds selftrace to the image that you already have. It needs glibc, and no shell.
#
#   tar xzf selftrace-*-linux-x86_64.tar.gz
#   docker build --build-arg IMAGE=api:1.4 --tag api:1.4-traced .
#   docker run --name api api:1.4-traced
#   docker exec api /opt/selftrace/bin/selftrace report
ARG IMAGE
FROM ${IMAGE}

COPY selftrace /opt/selftrace
ENV LD_PRELOAD=/opt/selftrace/lib/libselftrace.so
