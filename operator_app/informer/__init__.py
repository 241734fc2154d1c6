"""The informer process. Read `process`, `kind_source`, then `reflector` to follow an event into Redis."""
