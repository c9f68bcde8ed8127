"""Takes a hospital's file through upload and review, and stores the confirmed cases with their codebook."""
