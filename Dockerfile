# The operator alone. No test builds this image; docs/install.md says how to run it.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir -p /empty/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/airdress /src/LICENSE /
COPY --from=build --chown=65532:65532 /empty/ /
USER 65532:65532
ENV HOME=/data TMPDIR=/data
VOLUME /data
EXPOSE 7447
ENTRYPOINT ["/airdress", "operator", "serve", "--listen", ":7447"]
