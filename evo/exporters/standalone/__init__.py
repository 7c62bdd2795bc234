"""The code that is copied into an exported Python file. It may use only the standard library.

Modules are joined into one, so imports come first, and no two share a global name.
"""
