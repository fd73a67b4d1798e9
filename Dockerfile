# Any Debian 12 image will do as the base. The result holds only the program, glibc and the CA roots.
# For another processor than the builder's, as under --platform linux/arm64, it is cross-compiled.
ARG BASE=debian:bookworm-slim

FROM --platform=$BUILDPLATFORM ${BASE} AS build
COPY scripts/build-packages.txt /source/scripts/
RUN apt-get update && DEBIAN_FRONTEND=noninteractive xargs --arg-file /source/scripts/build-packages.txt \
    apt-get install --yes --no-install-recommends
COPY . /source
WORKDIR /source
ARG TARGETARCH
RUN processor=$(echo "$TARGETARCH" | sed 's/amd64/x86_64/; s/arm64/aarch64/') \
    && scripts/build-for.sh "$processor" && scripts/image-root.sh "$processor" /image && mkdir /data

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
