"""What a plant is to do, and how well it does."""
