"""A trial's report in plain words and tables, the same on its page, in its export and in the terminal."""
