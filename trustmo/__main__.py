"""Lets `python -m trustmo` stand for the `trustmo` command."""

from trustmo.cli import main

if __name__ == "__main__":
    main()
