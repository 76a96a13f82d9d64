"""A user's variants, in one folder for all tests, since each different folder is built anew."""

import re
from pathlib import Path

from pgasbench.base.paths import kernel_tree

PUT = (kernel_tree() / "mpi/rate/put.cpp").read_text()
TWO_SIDED = (kernel_tree() / "mpi/rate/two-sided.cpp").read_text()
JOB = (kernel_tree() / "common/job.hpp").read_text()
PHASES = re.search(r"enum class Phase \{([^}]*),\s+none\s+\}", JOB)[1].replace(",", " ").split()

FLUSH = "MPI_Win_flush(partner.rank, slots_);"
UNMODELLED = "int f; MPI_Message m; MPI_Status s; MPI_Improbe(0, 9, MPI_COMM_WORLD, &f, &m, &s);"
IN_PLACE_OF_THE_FLUSH = {
    "hasty": "",
    "odd": FLUSH + UNMODELLED,
    "wild": "*(volatile char*)step() = 0;",
}
NAP = 'if (const char* nap = std::getenv("NAP_US")) usleep(std::atoi(nap));'
BEFORE_THE_STEP = {
    **{x: f"phase(Phase::{x}); if (rate_.size == 8) usleep(2000);" for x in (*PHASES, "none")},
    "napper": f"phase(Phase::pack); {NAP}",
}


def like_put(name, code):
    text = PUT.replace(FLUSH, code).replace("MPI_Put", "PUT").replace("Put", name.title())
    text = text.replace("PUT", "MPI_Put").replace('put_variant("put")', f'{name}_("{name}")')
    return f"{text}// Like: put\n"


def like_two_sided(name, code):
    text = TWO_SIDED.replace("TwoSided", f"Slow_{name}")
    text = text.replace('two_sided_variant("two-sided")', f'slow_{name}("{name}")')
    text = text.replace("const int partner", f"{code} const int partner")
    return f"// Like: two-sided\n#include <unistd.h>\n#include <cstdlib>\n{text}"


def like_flags(path, name):
    text = path.read_text().replace("WithFlags", name.title())
    return "// Like: flags\n" + text.replace('flags_variant("flags")', f'{name}_variant("{name}")')


FLAGS = kernel_tree() / "mpi/halo/flags.cpp"
MINE = like_flags(Path(__file__).parent / "recorded/released-flags.cpp", "mine")
FOR_BOTH = like_flags(FLAGS, "mine")
DECLARED = """// Parameter: skip = 0   Neighbours that are "left out"; 100% \\ \N{MICRO SIGN}
// parameter: order=Near | far
// Parameter: room=4KiB
// Parameter: damping=0.50
// Parameter: absent=FILE A byte for each further neighbour that is left out
"""
LAZY = DECLARED + like_flags(FLAGS, "lazy").replace(
    "      phase(Phase::transfer);\n",
    '      const int64_t absent = parameters().file("absent").size();\n'
    '      if (neighbour.slot < parameters().count("skip") + absent) continue;\n',
)


def write_ideas(folder):
    files = {
        "halo/mine": MINE,
        "halo/lazy": LAZY.replace("\n", "\r\n"),
        **{f"rate/{name}": like_put(name, code) for name, code in IN_PLACE_OF_THE_FLUSH.items()},
        **{f"rate/{name}": like_two_sided(name, code) for name, code in BEFORE_THE_STEP.items()},
    }
    for name, text in files.items():
        path = Path(folder, "mpi", f"{name}.cpp")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
