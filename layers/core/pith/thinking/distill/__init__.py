"""The distill strategy, which selects the informative sentences of thinking without a model."""
