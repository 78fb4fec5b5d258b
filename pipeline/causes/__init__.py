"""Causes: the feeds that fall silent together, as a device's or a gateway's do."""
