"""The roles in Ray actors: where they run, how they call each other, and keeping them alive."""
