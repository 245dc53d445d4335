"""The algorithm and the labellers of Li's thesis (2012). Section numbers here refer to it.

`docs/thesis.md` says where its text is ambiguous, and what was chosen.
"""
