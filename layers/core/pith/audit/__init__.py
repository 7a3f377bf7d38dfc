"""pith audit: where the money in the agents' own logs went, and what would save some of it.

events      what the audit needs of a log, read from any format
claude_log  the same, read quickly from Claude Code's logs, which are the largest
tally       splits the cost of each request into its parts
scan        adds up many logs, and counts each request once
advice      works out what each remedy would have saved
report      the figures, and `page` the same as HTML
"""
