"""Opens workbooks and statistical files. This package runs only in a child process.

A few damaged or very sparse bytes can make a library crash, hang, or ask for more memory than there is. So
the server never opens these files itself. `child_process` starts this package as a program with limits.
"""
