"""The user's request, and the plan that is made from it."""
