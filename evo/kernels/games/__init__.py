"""Games in plain Python, compiled to flat scalar code that allocates nothing.

The interpreter runs a game's functions once, on symbols. What is constant it works out, and the
rest it writes down. Every array gets a fixed place in one float32 memory, `m`, for each episode.
"""
