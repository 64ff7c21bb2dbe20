//! Integers against a model.
