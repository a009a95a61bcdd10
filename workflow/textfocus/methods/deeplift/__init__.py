"""DeepLIFT: Captum's, and Full DeepLIFT, which has a rule for each of torch's operations.

DeepLIFT shares out the change of an output between a baseline and the input. It does so like a
backward pass, but with each operation's multiplier, Δresult / Δargument, in place of its gradient.
"""
