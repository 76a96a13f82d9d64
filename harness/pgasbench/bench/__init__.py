"""Ours beside other people's programs, in the rounds of one run.

`workload` says what runs, `peers` finds the other programs and `foreign` launches them, `memory`
samples a launch, `rounds` carries it all out, `targets` forms the ratios and `page` prints them.
"""
