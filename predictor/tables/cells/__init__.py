"""What a header or a cell says, however it is spelt."""
