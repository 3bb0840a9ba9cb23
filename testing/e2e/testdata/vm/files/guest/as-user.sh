# Runs another of these scripts as that user.
runuser -u dev -- env -i HOME=/home/dev PATH=/usr/bin XDG_RUNTIME_DIR=/run/user/$(id -u dev) sh -ex /opt/guest/$1
