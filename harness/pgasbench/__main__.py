"""The program's entry. It keeps an internal error's exit status apart from a failed check's."""

import sys
import traceback

from pgasbench.base.errors import Refused

UNEXPECTED = 70
"""EX_SOFTWARE. Python's own status for an exception is 1, which here means a failed check."""


def main() -> None:
    try:
        from pgasbench import cli  # a broken install fails here

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)
    except Refused as refusal:  # raised on import, as when two back ends share a name
        print(f"error: {refusal}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        print("error: pgasbench itself failed, so there is no result.", file=sys.stderr)
        sys.exit(UNEXPECTED)


if __name__ == "__main__":
    main()
