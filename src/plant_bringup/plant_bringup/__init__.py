"""The node graph, the recorder and the growbox command."""
