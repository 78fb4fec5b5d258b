"""The hypotheses about a feed, a family to a file, and the rules that weigh them.

Each file opens with its equation, and then names its priors and tuning numbers. "Tuned" means
chosen by scores on the development half of the benchmark feeds, and a file says where the held-out
half was in view too. Tiny floors and huge caps only keep single precision finite, and are unnamed.
"""
