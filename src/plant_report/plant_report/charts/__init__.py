"""Charts, drawn as SVG for pages and by Matplotlib for print."""
