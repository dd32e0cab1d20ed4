# An objects or rotation task's answer for one box.

uint8 NO_DATA=0  # The task's input was missing in this box; the label is empty.
uint8 KNOWN=1
uint8 UNKNOWN=2  # Not used for objects; the numbers are the same in every message.
uint8 ABSTAIN=3  # Not sure enough; the label is the best guess.

int32[4] box        # x0, y0, x1, y1 in the colour image's pixels; x1 and y1 are outside the box.
int64 id            # The same in every task while the object stays in view; -1 if it has none.
uint8 status
string label
float64 confidence  # The label's calibrated probability.

# x, y, z in the colour camera's optical frame (right, down, forward).
# With too little depth, has_position is false and all three are NaN.
bool has_position
float64[3] position_m

# The extent along that frame's x, y and z. Where it is not known, has_size is false and all three are NaN.
bool has_size
float64[3] size_m

# The rotation from the object's frame to the camera's, and how far to trust it.
# Where there is none, as in every objects task, has_rotation is false and all five are NaN.
bool has_rotation
float64[4] quaternion_xyzw
float64 rotation_confidence
