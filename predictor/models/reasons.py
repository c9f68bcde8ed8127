"""What a user types to explain making a version live, taking a test down or voiding a work-up."""

LONGEST_REASON = 500  # characters
