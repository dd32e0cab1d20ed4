"""`python -m smtl_perception` is `smtl`."""

from smtl_perception.cli.app import main

main()
