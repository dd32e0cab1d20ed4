"""The benchmarks: `triathlon` compares methods, `robotvision` scores places, and `speed` times engines.

Each makes a plan, runs it, summarises the results and writes reports. They share `saved` (writing files and
reusing results), `pages` (HTML and Markdown templates) and `charts`.
"""
