"""Attribution methods: subjects in, values out.

A method is a function from a list of subjects and its settings to an `Attribution` for each
subject. It knows no task and no kind of model. Its entry in `registry` says what it needs of a
model, and every caller runs it through `stream`.
"""
