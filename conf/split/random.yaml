# Mohamadi's random 70/30 split. Neighbours fall on both sides, so it is optimistic.
kind: random
test_share: 0.3
