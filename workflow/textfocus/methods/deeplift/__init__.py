"""DeepLIFT: as Captum has it, and with a rule for every operation."""
