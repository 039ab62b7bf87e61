"""Time and memory, through the API, the commands and the nodes."""
