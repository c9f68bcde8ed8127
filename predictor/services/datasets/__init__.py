"""Hospital data: uploading a file, reviewing it, and storing the confirmed cases with their codebook."""
