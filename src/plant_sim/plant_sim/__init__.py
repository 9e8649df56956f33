"""Fitted models, the virtual bean and its renderer."""
