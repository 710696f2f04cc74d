# Hold out whole groups, whatever the split column says.
kind: groups
folds: 5
