# On a kernel that cannot make a link, a machine starts all the same, and says what to install.
croft up --no-executor --listen 127.0.0.1:17171
croft machine add --wait --timeout 5m
croft status | grep 'it reaches only its controller.*install the kernel.s modules veth'
croft exec 0 -- sh -c 'curl -sm 60 198.51.100.2; test $? = 7'
croft down --destroy --yes
