"""The route table: which function serves which request, behind which guards."""
