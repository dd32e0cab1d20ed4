"""From the camera's topics to a frame that waits for the worker.

`subscription` receives `serialised` messages, and `frame_queue` pairs them and keeps the newest. `rates`
limits how often each task answers, and `health` explains a silent or faulty input.
"""
