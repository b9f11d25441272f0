"""Has no Python interface; other modules reach it through decimals.pxd."""
