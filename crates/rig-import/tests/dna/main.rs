//! Tests of the DNA reader and writer, in one binary to save link time.

mod epic;
mod synthetic;
