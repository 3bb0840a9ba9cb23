# Installs the package, an engine, and a user who is not root.
curl -sfo /tmp/croft.deb 127.0.0.1:5000/croft.deb
dpkg --force-unsafe-io -i /tmp/croft.deb
curl -sfo /usr/local/bin/tofu 127.0.0.1:5000/tofu
chmod 755 /usr/local/bin/tofu
useradd --create-home dev
loginctl enable-linger dev
systemctl start "user@$(id -u dev)"
