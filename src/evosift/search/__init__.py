"""Search spaces, strategies that only ask and tell, evaluators, and the loop that joins them."""
