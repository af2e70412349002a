# The image for `nodectl watch`. See docs/watch.md.
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /nodectl ./cmd/nodectl

FROM scratch
COPY --from=build /nodectl /nodectl
USER 65532:65532
ENTRYPOINT ["/nodectl"]
