"""Every feature timed at its usual size and at about ten times that."""
