# An image for the jobs of GitLab. Add what your jobs need.
FROM debian:13
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git sudo
# Debian's .bash_logout clears the console, which fails a job.
RUN useradd --create-home runner && rm /home/runner/.bash_logout && echo 'runner ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/runner

ARG ARCH=amd64
ADD --chmod=755 https://gitlab-runner-downloads.s3.amazonaws.com/latest/binaries/gitlab-runner-linux-$ARCH /usr/local/bin/gitlab-runner
