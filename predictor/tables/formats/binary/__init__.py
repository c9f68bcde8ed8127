"""Reading workbooks and statistical files, in a process of their own.

A few damaged or very sparse bytes can make a native library crash, or ask for more memory than there is. So
they are read by a child with limits, and never by the server. `process` starts the child; the other modules
run inside it, and import little so that it starts quickly.
"""

UNREADABLE = 65  # the child's exit status if the library finds the file damaged, as sysexits.h has it
