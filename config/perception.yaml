# The perception node's parameters, at their defaults. They are read once, when the node starts.
# "/**" applies them in any namespace. Do not write an empty list: ROS refuses it.
/**:
  ros__parameters:
    # Packs or folders of packs: a list, or one string with commas.
    # Takes paths.
    tasks: ""

    # Threads for all tasks together.
    # Takes a whole number from 1 to 256.
    threads: 2

    # The arithmetic.
    # Takes one of int8, fp32.
    precision: int8

    # Whether objects are cut out by depth, or the image is one object.
    # Takes one of auto, depth, image.
    boxes: auto

    # The most objects cut out of a frame, largest first.
    # Takes a whole number from 1 to 1000.
    max_objects: 8

    # The ResNet-18 weights file; if empty, it is downloaded once.
    # Takes a path.
    backbone: ""

    # The most that a pair's stamps may differ.
    # Takes a number from 0 to 1.
    pairing_slop_s: 0.02

    # The longest that colour waits for its depth.
    # Takes a number from 0 to 2.
    pairing_wait_s: 0.25

    # Read rgb or rgb/compressed; auto prefers raw.
    # Takes one of auto, raw, compressed.
    rgb_transport: auto

    # Read depth or depth/compressedDepth; auto prefers raw.
    # Takes one of auto, raw, compressed.
    depth_transport: auto

    # The subscriptions' reliability; auto matches each publisher.
    # Takes one of auto, reliable, best_effort.
    reliability: auto
