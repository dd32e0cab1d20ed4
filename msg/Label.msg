# A scene or place task's answer for one frame. A place's answer is smoothed over time.

uint8 NO_DATA=0  # The task's input was missing; the label is empty.
uint8 KNOWN=1
uint8 UNKNOWN=2  # A room that was not taught; the label is "Unknown".
uint8 ABSTAIN=3  # Not sure enough; the label is the best guess.

std_msgs/Header header  # The colour image's header.
string kind             # "scene" or "place".
uint8 status
string label
float64 confidence      # The label's calibrated probability.

# Every label and its probability, in the same order.
string[] labels
float64[] probabilities

# A place's answer from this frame alone. A scene has none: has_single is false.
bool has_single
Guess single
