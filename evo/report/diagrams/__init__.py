"""A champion's network as a drawing or as formulas."""
