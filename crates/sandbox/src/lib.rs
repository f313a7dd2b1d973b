//! Runs a module's start-up code at build time, and bakes the result into the module.
