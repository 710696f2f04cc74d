# Your own files: give DATA on the command line, or set the path here.
path: null
