"""`python -m lowdim` is the `lowdim` command."""

from .cli import main

if __name__ == "__main__":
    main()
