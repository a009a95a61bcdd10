import sys

from textfocus.cli import main

sys.exit(main())
