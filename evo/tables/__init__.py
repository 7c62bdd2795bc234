"""Tables as people save them, and their columns as a network meets them."""
