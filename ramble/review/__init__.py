"""The weekly audit: going over the router's decisions and the items that have gone quiet."""
