"""The outlook: where a feed will be after any age, from minutes to months.

`history` keeps the feed's path at five resolutions, and `path` reads it back. From it, `hypotheses`
and `seasons` each give quantiles of the change over the age that is asked about. `gate` weighs
them by what the path shows at that age, `bounds` confines the result, and `belief` joins the steps.
"""
