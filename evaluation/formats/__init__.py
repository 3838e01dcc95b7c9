"""The files that users bring. Whatever is wrong with one is told in a line that names the place."""
