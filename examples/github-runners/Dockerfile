# An image for the jobs of GitHub Actions. Add what your jobs need.
FROM debian:13
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git jq libicu76 sudo
RUN useradd --create-home runner && echo 'runner ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/runner

# The runner writes in its own directory, so its user must own that directory.
USER runner
ARG VERSION
ARG ARCH=x64
RUN curl -fsSL "https://github.com/actions/runner/releases/download/v$VERSION/actions-runner-linux-$ARCH-$VERSION.tar.gz" | tar -xz -C /home/runner
