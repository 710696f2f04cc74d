# Hold out a quarter of every surface at a time.
kind: spatial
