kind: local
cache: true
