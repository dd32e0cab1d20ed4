# A label with its calibrated probability.

uint8 NO_DATA=0  # The task's input was missing; the label is empty.
uint8 KNOWN=1
uint8 UNKNOWN=2  # A room that was not taught; the label is "Unknown".
uint8 ABSTAIN=3  # Not sure enough; the label is the best guess.

uint8 status
string label
float64 confidence
