"""The methods that a request can name, and what is checked before one is run or evaluated."""
