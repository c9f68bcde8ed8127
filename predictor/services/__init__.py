"""Carries out the product's activities, in a package for each subject and a module for each activity.

Pages, REST and commands all call these, after checking the user's role.
A write is one keyword-only function. It takes the acting user, None for the server itself, and stores its
audit row in the same transaction.
"""
