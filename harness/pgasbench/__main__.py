"""The program's entry. Whatever goes wrong below, its exit status tells the truth."""

import sys
import traceback

UNEXPECTED = 70
"""EX_SOFTWARE. Python's own status for an exception is 1, which here means a failed check."""


def main() -> None:
    try:
        from pgasbench import cli  # a broken install fails here

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        traceback.print_exc()
        print("error: pgasbench itself failed, so there is no result.", file=sys.stderr)
        sys.exit(UNEXPECTED)


if __name__ == "__main__":
    main()
