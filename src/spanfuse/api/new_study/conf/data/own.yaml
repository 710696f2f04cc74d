# Which files to read, and how.
path: data/records.csv # a manifest, a path pattern or a survey description
channels: null # all, or some, as in [A, "acc*"]
sample_rate: null # in Hz, for files that have no time column
