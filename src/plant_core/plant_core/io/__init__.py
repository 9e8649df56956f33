"""Files, tables, settings and images, as people save them."""
