# The cluster in RAY_ADDRESS, or one started on this machine.
kind: ray
cache: true
