"""Results as HTML for notebooks, and their charts as SVG."""
