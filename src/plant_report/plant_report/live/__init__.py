"""The live page. It reads a run's folder, and changes a run only by leaving requests there."""
