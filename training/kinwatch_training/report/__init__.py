"""HTML pages: a resident's report, and the results of `evaluate`. Each is one file, with no script."""
