#!/bin/sh
# The runner calls this before each job. From here on, no roll takes the machine.
touch "$CROFT_BUSY_FILE"
