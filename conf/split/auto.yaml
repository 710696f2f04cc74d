# The split column if there is one; else by group, by spatial block or by record.
kind: auto
folds: 5
