//! The bit syntax against a model.
