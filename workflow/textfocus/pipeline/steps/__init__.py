"""The functions that the ranking's rules call: read files, call the library, write files."""
