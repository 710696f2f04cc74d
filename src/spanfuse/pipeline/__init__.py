"""From a recipe and a training part to a saved model."""
