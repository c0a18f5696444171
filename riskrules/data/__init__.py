"""From a file, a database or a frame to a typed table with roles and samples."""
