"""What every page shares: the templates, the style and the viewer of highlighted text."""
