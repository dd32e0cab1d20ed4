"""The ROS 2 node. `pipeline` and `worker` are the places to start reading.

`main` runs the process, and `node` is the lifecycle node. `settings` defines its parameters, `parameters`
declares them, and `cameras` has the drivers' topics. A frame goes through `input`, `worker` and `output`,
which `pipeline` connects. `tasks` loads and teaches tasks, and `diagnostics` and `throttled_log` report.
`playback` feeds recordings to the node, `job_node` wraps long commands, and `launching` serves launch files.
`context` and `imports` start rclpy, or explain why it is missing.
"""
