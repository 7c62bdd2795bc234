"""A robot with longer, shorter, thicker or thinner limbs.

A body is given as scales[part, 2]: a factor on the length and one on the thickness of each of the
model's `<body>` elements. `limbs` finds what can be resized, and `resizing` works out the model's
new numbers, with `solids` and `ground`. `mjcf` writes those as a file, and `wearing` has a `Robot`
take them on for a while.
"""
