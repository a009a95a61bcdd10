"""From a ranking and its checks to the method to use, and how sure that is."""
