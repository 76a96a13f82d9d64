"""The phases of a step: what each is, in their order, and which are communication."""

MEANINGS = {
    "rewrite": "writing fresh data to send",
    "detect": "finding the particles that leave",
    "pack": "copying data into send buffers",
    "sync": "barriers, flags, locks and atomics, and waiting in them for other ranks",
    "transfer": "starting and completing messages, puts and gets",
    "unpack": "copying or reading what has arrived",
    "compute": "the computation that overlaps the exchange",
    "fill": "putting arrived particles into the holes",
    "fft": "the Fourier transforms",
    "copy": "copying planes between layouts",
    "progress": "calls that let the library serve other ranks",
    "reduce": "the global sums, and waiting in them for other ranks",
    "other": "time outside any named phase",
    "idle": "a rank is done, and the slowest is not",
}
ARITHMETIC = ("rewrite", "detect", "compute", "fft")
"""The work that no way of communicating could spare."""
IN_THE_LIBRARY = ("sync", "transfer", "progress", "reduce")
