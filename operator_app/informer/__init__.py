"""The informer process. Read `process`, `feeder`, then `reflector` to follow an event into Redis."""
