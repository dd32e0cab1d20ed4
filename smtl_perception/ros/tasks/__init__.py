"""Changing the tasks of a running node.

`manager` loads and swaps the packs that `folders` finds, and `services` offers that to other nodes.
`teaching` is the teach service, `recorder` collects its frames, and `teach_client` calls it.
"""
