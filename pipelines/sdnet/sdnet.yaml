# SDNET2021 impact echo on four in-service decks. Ichi and Dorafshan, University of North Dakota,
# doi:10.31356/data019; trimmed and resampled by E. Hoxha, github.com/ehoxha91/impact_echo_datasets.
# Each surface is a separate patch of 11 x 11 points, 1 ft apart.
name: sdnet2021
root: data
length_unit: ft

sources:
  ie:
    kind: traces
    file: "{deck}/*_origin_{surface}.npy"
    per_row: 11
    rows: y
    spacing: 1
    sample_rate: 500000

labels:
  matrix:
    file: "{deck}/labels_*_{surface}.npy"
    per_row: 11
    rows: y
    spacing: 1
    names: {1: sound, 2: shallow delamination, 3: deep delamination}

decks:
  park_river_median: {surfaces: [1A, 1B, 1C]}
  forest_river_nb: {surfaces: [2A, 2B, 2C]}
  park_river_nb: {surfaces: [3A, 3B, 3C]}
  park_river_sb: {surfaces: [4A, 4B, 4C, 4D]}
