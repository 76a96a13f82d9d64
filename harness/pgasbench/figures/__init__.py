"""The papers' figures, described in `papers/` and read by `catalog`.

`studies` and `measure` make a figure's run, and `points` picks its data from any run. `verdicts`
judges the paper's claims on their `evidence`, giving the records of `claim_result`, which
`verdict_words` puts into words. `sheets` joins data and verdicts with a caption.
"""
