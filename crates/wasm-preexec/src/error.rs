//! Why a module could not be optimized.

use crate::plan::Step;

/// Why a module could not be optimized. Each prints as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is in neither the binary nor the text format.
    #[error("not WebAssembly: {0}")]
    NotWasm(&'static str),
    /// The input is text that does not parse.
    #[error("invalid text: {0}")]
    Text(String),
    /// The input is malformed, cut short or ill-typed, or uses a proposal that is not read.
    #[error("invalid module: {message} (at offset {offset:#x})")]
    Invalid {
        /// What is wrong.
        message: String,
        /// Where in the binary.
        offset: u64,
    },
    /// The input is valid, but optimizing it would break it or is past a limit.
    #[error("{0}")]
    Unsupported(String),
    /// The options ask for what cannot be done to this module.
    #[error("{0}")]
    Options(String),
    /// Pre-execution was asked for what it could not do.
    #[error(transparent)]
    Preexec(Box<crate::PreexecError>),
    /// A bug in the optimizer.
    #[error("internal error in {step}{}: {message}", function.as_ref().map(|name| format!(", in function {name}")).unwrap_or_default())]
    Internal {
        /// The step that was running.
        step: Step,
        /// The function that the step was working on, if it takes one at a time.
        function: Option<String>,
        /// What went wrong.
        message: String,
    },
}

impl Error {
    pub(crate) fn invalid_output(error: wasmparser::Error) -> Error {
        Error::Internal { step: Step::Validate, function: None, message: format!("the output is invalid: {error}") }
    }
}

impl From<wasmparser::Error> for Error {
    fn from(error: wasmparser::Error) -> Error {
        let message = error.message().split_whitespace().collect::<Vec<_>>().join(" ");
        Error::Invalid { message, offset: error.offset() }
    }
}

impl From<crate::PreexecError> for Error {
    fn from(error: crate::PreexecError) -> Error {
        Error::Preexec(Box::new(error))
    }
}

impl From<ir::ReadError> for Error {
    fn from(error: ir::ReadError) -> Error {
        match error {
            ir::ReadError::Invalid(error) => error.into(),
            _ => Error::Unsupported(error.to_string()),
        }
    }
}
