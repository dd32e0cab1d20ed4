# A running task.

string name            # It publishes on ~/<name>.
string kind            # "objects", "rotation", "scene" or "place".
string method
string[] labels
string pack            # Its file; empty for a built-in task.
float64 max_rate_hz    # 0 if it answers every frame.
float64 abstain_below  # The confidence up to which it abstains.
