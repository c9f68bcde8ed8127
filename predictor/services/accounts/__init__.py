"""Decides who may use the site, through users, teams, sessions, single sign-on and record systems."""
