"""Loop-nest transformations of a whole function, before it is cut into phases. `rewrites` lists them."""
