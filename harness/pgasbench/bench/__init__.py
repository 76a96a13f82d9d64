"""Time our variants beside other people's programs (peers), in the rounds of one run.

`workload` says what runs, `peers` and `osu` find the other programs, and `foreign` launches them.
`memory` samples a launch, and `rounds` carries it all out. `measurements` picks the two sides of a
ratio, `targets` judges the ratios, and `page` puts them into words.
"""
