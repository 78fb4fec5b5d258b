"""Feeds that drain and are refilled: wallets, credits, tanks, batteries, and meters in reverse.

`flow` splits a feed's moves into spending and top-ups. `spending` and `calendar` learn the one, and
`top_ups` the other. `passage` gives the time until a limit is reached if nobody tops up.

The numbers were chosen on simulated wallets and on every other account of `wallet-berka`, with
`wallet-meters` and `wallet-crypto-treasury` in view.
"""
