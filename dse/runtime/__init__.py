"""Running a sweep: the driver, Ray, and the workers."""
