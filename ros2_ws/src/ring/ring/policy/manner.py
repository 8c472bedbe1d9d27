"""Patterns for the words that say how a request is put, and not what it asks for."""

FIND = (
    "(?:find me|find|locate|look for|search for|search (?:the (?:whole )?house|every room|everywhere) for"
    "|show me|track down|seek out|hunt for|help me (?:find|spot)|where is|where are|wheres|i need|i want)"
)
GO = (
    "(?:go (?:into|in|near|next to)|(?:go|drive|head|move|walk|come)(?: back| over)? to"
    "|(?:navigate|proceed|travel|return|get|make your way|(?:take|lead|guide) me) to)"
)
DETERMINER = "(?:an|a|the|my|our|some|any)"
OPENING = "(?:please|can you|could you|would you|i (?:need|want) you to|go and|go(?= find| look| search))"
CLOSING = "(?:please|thanks|thank you|for me|now|quickly|anywhere)"
