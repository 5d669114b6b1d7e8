"""`python -m rgbt_cli`."""

from rgbt_cli.app import main

main()
