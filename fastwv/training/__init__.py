"""Training drivers: settings and arrays in, trained arrays and losses out."""
