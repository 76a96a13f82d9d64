"""Compare UPC++, OpenSHMEM and MPI on the communication patterns of real applications."""

__version__ = "0.1.0"
