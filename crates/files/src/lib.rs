//! Reads and writes arrays, tables and text.

pub mod arrays;
pub mod text;
