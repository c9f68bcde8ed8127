"""The classifiers: who is near, how they vote, and what that says about a patient."""
