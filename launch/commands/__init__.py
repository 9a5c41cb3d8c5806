"""The subcommands, a module for each family. Internal.

A module's `add_commands` declares their arguments. Each subcommand imports what it needs only when
it runs, so that `--help` is instant.
"""
