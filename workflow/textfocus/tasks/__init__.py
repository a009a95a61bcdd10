"""What a model is asked to do. No other package knows one kind of task from another.

`base.Task` describes what a kind owns, and `registry` finds the one for a model or a result.
"""
