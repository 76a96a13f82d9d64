"""`python -m pgasbench`."""

from pgasbench.cli import main

main()
