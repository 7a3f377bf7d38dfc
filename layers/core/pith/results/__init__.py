"""The rules that shorten tool results. All are pure functions.

These work on one text:
    tidy        shortens a new result, with the named `rules` and the lossless forms in `layout`
    note        writes what takes the place of a folded result, from an `outline` or from its `failures`
    markers     writes what stands in each gap
    calls       tells from a tool call what its result is, with `shell` for command lines
    lines       reads colour, failures and instructions; `numbering` reads line numbers

These read a whole request:
    plan        says what to send for each result; start here
    recall      says whether and how the agent can fetch an original
    history     gathers the facts of each message, once
    repeats     finds the lines that the context already shows, and `references` names their source
    fold        decides when to fold, and what
    compaction  does the same for a history that may change only at a compaction
"""
