"""The papers' figures, described in `papers/` and read by `catalog`.

`studies` and `measure` make a figure's run. `points` picks its data from any run, `verdicts` judges
the paper's claims on their `evidence`, and `sheets` joins both with a caption. `files` writes a
sheet through `draw` and `tables`, in the user's `look`.
"""
