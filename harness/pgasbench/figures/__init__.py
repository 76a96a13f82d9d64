"""The papers' figures, described in `papers/` and read by `catalog`.

`studies` and `measure` make a figure's run, and `points` picks its data from any run. `verdicts`
judges the paper's claims on their `evidence`, giving the records of `claim_result`, which
`verdict_words` puts into words. `data` joins the points and verdicts with a caption, and `files`
writes them as pictures and tables.
"""
