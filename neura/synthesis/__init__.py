"""Maps our RTL to a library's cells, measures the result, and fits the cost model's tables to it."""
