# docker build --build-arg KUBERNETES=1.36 -t REGISTRY/schedtrace:TAG .
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
# Empty means the newest minor.
ARG KUBERNETES
ARG TARGETPLATFORM
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    build() { CGO_ENABLED=0 go run -trimpath -gcflags=all=-dwarf=false ./cmd/schedtrace-build --kubernetes "$KUBERNETES" --platform "$(echo "$TARGETPLATFORM" | cut -d/ -f1,2)" "$@"; } && \
    build --output /out/usr/local/bin/kube-scheduler && \
    build --quick --package ./cmd/schedtrace-observer --output /out/usr/local/bin/schedtrace-observer && \
    install -D -m 644 LICENSE /out/licenses/LICENSE && \
    install -m 644 .fork/*/kubernetes/LICENSE /out/licenses/LICENSE.kubernetes

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/ /
# Numeric, so that kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/kube-scheduler"]
