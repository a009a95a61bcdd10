"""Methods that give Shapley values, and the estimators behind GrammarSHAP.

A coalition is a row of booleans that says which players are present. A level is an array with each
player's group. Shapley values depend on a game f only through its odd part, (f(S) − f(not S)) / 2,
so the estimators evaluate coalitions in such pairs, and hold each pair by one of its sides.
"""
