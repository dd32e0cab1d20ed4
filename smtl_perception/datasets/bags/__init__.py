"""Reading and writing ROS bags without ROS.

`files` opens a bag, using `salvage` and `sqlite_salvage` where it is damaged. `frames` pairs and decodes its
images. `samples` labels them, by a table of `spans` or the bag's `truth` topic, and keeps them in `storage`.
`writer` writes samples as a bag.
"""
