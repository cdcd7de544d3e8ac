FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
ENV CGO_ENABLED=0 GOFLAGS="-trimpath -tags=disable_grpc_modules"
RUN GOARCH=$TARGETARCH go build -ldflags="-s -X main.release=$VERSION" -o /image/usr/bin/levada ./cmd/levada
RUN go build -o /tmp/notices ./packaging/notices \
 && install -Dm644 -t /image/usr/share/doc/levada LICENSE NOTICE \
 && GOARCH=$TARGETARCH /tmp/notices > /image/usr/share/doc/levada/THIRD-PARTY-NOTICES.txt
# Time zones are in the binary.
RUN install -Dm644 -t /image/etc/ssl/certs /etc/ssl/certs/ca-certificates.crt \
 && echo 'levada:x:65532:65532::/data:/sbin/nologin' > /image/etc/passwd \
 && echo 'levada:x:65532:' > /image/etc/group \
 && install -d -m 1777 /image/tmp \
 && install -d -o 65532 -g 65532 /image/data

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
# Both default repositories are in the volume: a flow's in the working directory, and a migration's under HOME.
ENV HOME=/data PATH=/usr/bin
WORKDIR /data
VOLUME /data
ENTRYPOINT ["/usr/bin/levada"]
CMD ["--help"]
