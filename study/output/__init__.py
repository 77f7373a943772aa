"""What a finished study leaves and says: the winner, the summary, the report and the table.

It may import `trials` and whatever that may.
"""
