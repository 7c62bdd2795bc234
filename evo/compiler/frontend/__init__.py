"""The front end: a partial evaluator that turns the user's Python into the IR.

It interprets the syntax tree. What depends only on constants is computed at once, and the rest is
emitted. Calls are inlined, and loops stay loops. Every array gets a static place in the episode's
memory, so the compiled code allocates nothing.

`interpreter` is the way in, `scalars`, `arrays` and `values` define the values, `control` joins
branches and loops, and `inference` finds the types with which they are joined.
"""
