"""Video, plots and the HTML page."""
