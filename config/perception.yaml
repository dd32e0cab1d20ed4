# The perception node's parameters, at their defaults. `python -m tools.parameter_pages` writes this file.
# "/**" applies them in any namespace. Do not write an empty list: ROS refuses it.
/**:
  ros__parameters:
    # Packs or folders: a list, or one string with commas. If empty, the built-in tasks.
    # Takes paths.
    # tasks: ""

    # The driver whose topics are read, unless they are remapped.
    # Takes one of none, realsense, orbbec, zed, oak, webcam.
    camera: "none"

    # Threads for all tasks together.
    # Takes a whole number from 1 to 256.
    threads: 2

    # The arithmetic; auto is int8 on the processor, else fp32.
    # Takes one of auto, int8, fp32.
    precision: "auto"

    # The ONNX Runtime provider, such as cuda. Only cpu is tested.
    # Takes a provider's name.
    provider: "cpu"

    # Where boxes come from; auto takes a detector's while one publishes.
    # Takes one of auto, depth, image, detector.
    boxes: "auto"

    # The most objects in a frame: the largest, or a detector's surest.
    # Takes a whole number from 1 to 1000.
    max_objects: 32

    # The ResNet-18 weights file; if empty, it is downloaded once.
    # Takes a path.
    backbone: ""

    # What a right room is worth.
    # Takes a number from 0.001 to 1000.
    right_points: 1.0

    # What a wrong room is worth. Place tasks answer when that pays more than 0.
    # Takes a number from -1000 to 0.
    wrong_points: -0.5

    # The most that a pair's stamps may differ.
    # Takes a number from 0 to 1.
    pairing_slop_s: 0.02

    # The longest that colour waits for its depth.
    # Takes a number from 0 to 2.
    pairing_wait_s: 0.25

    # The longest that a frame waits for its detections.
    # Takes a number from 0.01 to 10.
    detector_wait_s: 1.0

    # Read rgb or rgb/compressed; auto prefers raw.
    # Takes one of auto, raw, compressed.
    rgb_transport: "auto"

    # Read depth, depth/compressedDepth or neither; auto prefers raw.
    # Takes one of auto, raw, compressed, none.
    depth_transport: "auto"

    # The subscriptions' reliability; auto matches each publisher.
    # Takes one of auto, reliable, best_effort.
    reliability: "auto"

    # Metres per depth value; with 0, 16-bit depth is in millimetres and float depth in metres.
    # Takes a number from 0 to 1.
    depth_unit_m: 0.0

    # Whether colour is rectified; auto goes by its topic's name.
    # Takes one of auto, yes, no.
    rectified: "auto"

    # Whether depth is aligned to colour; auto goes by their frames and calibrations.
    # Takes one of auto, yes, no.
    depth_registered: "auto"

    # Whether the images' frame has x forward and z up; auto goes by tf and by its name.
    # Takes one of auto, yes, no.
    body_frame: "auto"

    # The bits in use in 16-bit colour, 8 or more; 0 works it out.
    # Takes a whole number from 0 to 16.
    colour_bits: 0

    # How far the camera is rolled, clockwise as seen from behind. It overrides tf.
    # Takes a number from -360 to 360, or auto.
    camera_roll_deg: "auto"

    # The direction against gravity in optical axes. Unless zero, it overrides tf and camera_roll_deg.
    # Takes three numbers, as [x, y, z].
    camera_up: [0.0, 0.0, 0.0]

    # A tf frame whose z points up; if empty, odom, map, world, base_footprint or base_link.
    # Takes a frame's name.
    fixed_frame: ""

    # Whether the camera's mounting is read from tf.
    # Takes true or false.
    read_tf: true

    # Whether known objects get frames on /tf.
    # Takes true or false.
    publish_tf: true

    # Whether the node configures and activates itself.
    # Takes true or false.
    autostart: true

    # The most answers a second; 0 answers every frame.
    # Takes a number from 0 to 1000.
    # task.NAME.max_rate_hz: 0.0

    # The confidence up to which the task abstains; if negative, the pack or the points decide.
    # Takes a number from -1 to 1.
    # task.NAME.abstain_below: -1.0
