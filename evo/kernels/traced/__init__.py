"""Python that is run on symbols, and the flat program that it leaves, for either device."""
