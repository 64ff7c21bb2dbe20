//! Tables against a model.
