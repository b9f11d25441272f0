"""Only other native modules call it, through blas.pxd."""
