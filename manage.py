#!/usr/bin/env python
from heartdss.cli import main

if __name__ == "__main__":
    main()
