"""Runs the command line as ``python -m fastwv``."""

import sys

from fastwv.cli import main

if __name__ == "__main__":
    sys.exit(main())
