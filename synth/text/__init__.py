"""Users' text: bytes to text, JSON, tables, and the wording of messages."""
