"""The processes of a running site: the launcher, the web server, the worker and the sweeper."""
