"""One module a file format: plain keys and arrays in and out."""
