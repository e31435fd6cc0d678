//! Tells distinct crashes apart: their signatures, and the list of them.
