"""Development tools, which are not installed with the package."""

from smtl_perception.threads import limit_library_threads

# Each tool is a program, and runs as `smtl` does.
limit_library_threads()
