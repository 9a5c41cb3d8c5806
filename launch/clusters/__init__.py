"""Starting, finding and opening Ray, on one machine or many, and the `cluster` command."""
