"""Looking after a site: installing it, backing it up, tidying it and checking its health."""
