"""`python -m geodesic_style.cli`, which is how `torchrun` starts the command."""

from . import main

if __name__ == "__main__":
    raise SystemExit(main())
