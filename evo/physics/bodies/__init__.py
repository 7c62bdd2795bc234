"""A robot with longer, shorter, thicker or thinner limbs.

An evolved body is given as scales[part, 2]: a factor on the length and one on the thickness of each
of the model's `<body>` elements. `limbs` finds what can be resized, and `resizing` computes the new
model, with `solids` and `ground`. `mjcf` writes that as a file, and `overriding` applies it to a
`Robot` temporarily.
"""
