"""The front end: a partial evaluator that turns the user's Python into the IR.

It interprets the syntax tree. What depends only on constants is computed at once, and the rest is
emitted as IR. Calls are inlined, and loops stay loops. Every array gets a static address in the
episode's memory, so the compiled code allocates nothing.

`interpreter` has the entry points. `scalars`, `arrays` and `values` define the values. `control`
emits branches and loops, and `inference` finds the types of the variables where their paths join.
"""
