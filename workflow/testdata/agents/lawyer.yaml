role: Lawyer
goal: Find what could be held against us.
