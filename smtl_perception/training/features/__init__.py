"""What training computes for each sample.

- `views`, `thumbnails`: its pictures, for the fast and for the paper recipe.
- `cache`: its features, for one run. `saved` keeps them between runs, for teaching.
- `disk`, `parallel`: arrays in temporary files, and work on every core.
"""
