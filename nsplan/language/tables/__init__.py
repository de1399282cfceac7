"""Objects and facts from the rows of a CSV file or a data frame."""
