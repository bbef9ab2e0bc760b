"""The one input path: validation, names, scaling, seeds, threads and progress."""
