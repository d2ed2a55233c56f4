"""Recipes, and the stage graphs that build systems and train models from them."""
