"""What each of a camera's rays meets, and how far it proves space free."""
