"""Reading the values of workbooks and statistical files, in a process of their own.

A few damaged or very sparse bytes can make a native library crash, or ask for more memory than there is. So
they are read by a child with limits, and never by the server. `process` starts the child, and the other
modules run inside it. Those that a workbook needs do without `re` and `typing`, which would add half to the
time that a small one takes.
"""

UNREADABLE = 65  # the child's exit status if the library finds the file damaged, as sysexits.h has it
