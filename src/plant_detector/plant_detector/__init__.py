"""From a frame to the plant's tip and stem."""
