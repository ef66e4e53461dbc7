"""What a rule is written with. It is called once, on stand-ins that record its arithmetic."""
