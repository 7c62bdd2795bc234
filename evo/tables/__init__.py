"""Tables, and the encoding of their columns as a network's inputs and outputs."""
