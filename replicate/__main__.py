"""Run the command line with `python -m replicate`."""

from replicate.cli import main

if __name__ == "__main__":
    main()
