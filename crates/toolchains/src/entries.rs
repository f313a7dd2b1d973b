//! The names under which toolchains export start-up code.
