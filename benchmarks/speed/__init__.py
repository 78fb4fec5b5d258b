"""How fast every interface is, beside its peers and its targets."""
