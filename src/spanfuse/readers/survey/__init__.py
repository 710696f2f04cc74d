"""A survey description: each inspection method on its own points, over one or more decks."""
