"""Reading and writing: video, MOT files, data set layouts, output folders."""
