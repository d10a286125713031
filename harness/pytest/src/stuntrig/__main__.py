"""`python -m stuntrig`: the kit's command line, with the commands `soak` and `view`."""

import os
import sys

from .bridge.node import node_command


def main() -> None:
    command = node_command("cli/main.js")
    os.execv(command[0], [*command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
