"""Which voices are served, as they come and go. The supervisor's `Librarian` decides, and front ends follow."""
