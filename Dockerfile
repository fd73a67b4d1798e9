# Any Debian 12 image will do as the base. The result holds only the binary, its libraries and the CA roots.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
COPY scripts/build-packages.txt /source/scripts/
RUN apt-get update && DEBIAN_FRONTEND=noninteractive xargs --arg-file /source/scripts/build-packages.txt \
    apt-get install --yes --no-install-recommends
COPY . /source
WORKDIR /source
RUN scripts/build-optimized.sh /build && cmake --install /build --strip --prefix /image/usr
RUN ldd /image/usr/bin/backstop | grep --only-matching '/[^ ]*' | xargs cp --parents --dereference --target-directory /image \
    && cp --parents /etc/ssl/certs/ca-certificates.crt /image \
    && mkdir --parents /image/usr/lib/ssl /data \
    && ln --symbolic /etc/ssl/certs/ca-certificates.crt /image/usr/lib/ssl/cert.pem \
    && echo 'backstop:x:65532:65532::/data:' > /image/etc/passwd

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# A container's own loopback is out of everyone's reach. Like all BACKSTOP_* variables, these beat the policy file.
ENV PATH=/usr/bin BACKSTOP_DATA_DIR=/data BACKSTOP_LISTEN=0.0.0.0:8484 BACKSTOP_ADMIN=0.0.0.0:8485
VOLUME /data
EXPOSE 8484 8485
HEALTHCHECK --interval=10s --timeout=5s CMD ["backstop", "health"]
ENTRYPOINT ["backstop"]
CMD ["serve"]
