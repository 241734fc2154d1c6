"""What a person can ask or decide: one function each, shared by the admin, REST and the commands."""
