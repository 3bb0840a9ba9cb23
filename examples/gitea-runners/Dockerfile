# An image for the jobs of Gitea. Add what your jobs need.
FROM golang:1.26 AS build
RUN CGO_ENABLED=0 go install gitea.com/gitea/runner@v1.0.9-0.20260731160927-34bfa1915022

FROM debian:13
# Most actions, and actions/checkout among them, need Node.js.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git nodejs sudo
RUN useradd --create-home runner && echo 'runner ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/runner
COPY --from=build /go/bin/runner /usr/local/bin/gitea-runner
