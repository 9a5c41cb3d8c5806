"""The page of `chancezero ui`, and its server. Internal, and so are its routes."""
