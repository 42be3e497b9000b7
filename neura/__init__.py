"""One kernel on one array: compile, map, simulate, verify."""
