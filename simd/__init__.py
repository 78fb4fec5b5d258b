"""The little language that the per-reading recurrence is written in.

`lanes` are short vectors, one lane for each hypothesis or quantile, that compile to SIMD
instructions. `exponentials` and `lookup` have more functions on them, and `vectors` their type.
`records` give per-feed state its names. `compiling` holds the decorators, `linking` makes one
program of an entry and its kernels, and `caching` keeps it. Nothing outside this folder touches
numba's insides.

Keep to widths that are powers of two: LLVM takes any other apart, lane by lane, at each branch.
"""
