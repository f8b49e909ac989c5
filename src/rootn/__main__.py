"""`python -m rootn`."""

from rootn.cli import main

if __name__ == "__main__":
    main()
