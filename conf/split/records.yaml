# Hold out records, ignoring groups and positions.
kind: records
folds: 5
