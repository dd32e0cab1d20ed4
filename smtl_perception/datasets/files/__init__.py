"""Reading users' files, whatever their layout.

`spelling` normalises labels, `paths` finds files named on another system, and `listing` lists folders.
`text` reads text, JSON and YAML, and `table` reads CSV. `headers` checks an image's size, `storage` decodes
its pixels, and `archives` does so inside a TAR file.
"""
