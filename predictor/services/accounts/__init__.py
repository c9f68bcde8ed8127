"""Who may use the site: users, teams, sessions, single sign-on and the registered record systems."""
