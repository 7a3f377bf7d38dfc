"""The strategies that ask a model: their prompts, and the checks that an answer must pass."""
