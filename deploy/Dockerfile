# From the repository's root: docker build -f deploy/Dockerfile -t slotkeeper .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X github.com/slotkeeper/slotkeeper/internal/app.version=$VERSION" \
    -o /out/slotkeeper ./cmd/slotkeeper && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/slotkeeper /usr/local/bin/slotkeeper
COPY --from=build --chown=65532:65532 /out/data /var/lib/slotkeeper
COPY LICENSE /usr/share/doc/slotkeeper/
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
VOLUME /var/lib/slotkeeper
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/slotkeeper"]
CMD ["serve", "--listen=:8080", "--data-dir=/var/lib/slotkeeper"]
