# An objects or rotation task's answers for one frame.

uint8 NO_DATA=0  # The task's input was missing, so it could not look.
uint8 KNOWN=1    # It looked: an empty list means that nothing is there.
uint8 UNKNOWN=2  # Not used here; the numbers are the same in every message.
uint8 ABSTAIN=3  # Used only by single objects.

std_msgs/Header header  # The colour image's header.
string kind             # "objects" or "rotation".
uint8 status
Object[] objects
string boxes            # Where the boxes came from: "given" (by a detector), "depth" or "image".
