"""What a workbook's values leave out: merged cells, hidden rows, number formats, and uncalculated formulas.

Few cells have any of these, so each format's module searches the bytes for them and parses nothing else. They
run in the server, while the child process reads the values. So each must take time and memory in proportion
to the file's unpacked size, whatever the file claims.
"""
