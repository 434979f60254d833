"""Stage 6: the video, the plots and the HTML page."""
