"""The XML mappers of MyBatis."""
