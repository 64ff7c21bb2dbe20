//! The salsa database, build cache and linking of erlcast.
