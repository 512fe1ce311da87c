# From the repository's root:
#
#   docker build -f deploy/Dockerfile -t streamsql .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
# The time zones are built in, so the binary needs no file but the CA certificates.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags='-s -w' -o /out/streamsql ./cmd/streamsql
RUN mkdir /out/state

# This image has CA certificates, /tmp and the user 65532, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/streamsql /usr/local/bin/streamsql
# A new volume on /state takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/state /state
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/streamsql"]
CMD ["--help"]
