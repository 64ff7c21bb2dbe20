//! What lowering needs for native records and map generators.

family! {}
