"""What all readers share: a foreign model's operators, turned into ours as they are read."""
