# Gives the island its world, and puts all that the guest downloads where the island serves it.
world
cp packages/*.deb host/croft.deb
cp "$(command -v tofu)" host
cp --sparse=always "$DEBIAN/disk.raw" .
tar -cf host/guest.tar guest
chown -R 65534:65534 .
