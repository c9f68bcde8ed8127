"""Works out the answer for one patient or for a file of patients, with a version that is in memory."""
