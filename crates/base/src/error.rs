//! The one error type of the library. It is a single pointer, so a `Result` costs the fast path a register.

use crate::ErrorClass;
use std::fmt;

/// The result of anything in Keel that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error class, with a message that names the cause and, where there is one, the cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    class: ErrorClass,
    user_code: Option<i32>,
    message: String,
}

impl Error {
    /// Makes an error. [`error!`](crate::error!) and [`ensure!`](crate::ensure!) are the short ways.
    #[cold]
    #[inline(never)]
    pub fn new(class: ErrorClass, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { class, user_code: None, message: message.to_string() }))
    }

    /// The failure of a user's callback, whose code must reach the caller unchanged.
    #[cold]
    pub fn from_callback(callback: &str, code: i32) -> Self {
        let class = ErrorClass::from_code(code).unwrap_or(ErrorClass::Other);
        Self(Box::new(Details { class, user_code: Some(code), message: format!("{callback} returned {code}") }))
    }

    /// What kind of error this is.
    pub fn class(&self) -> ErrorClass {
        self.0.class
    }

    /// Whether a failed process or a revoked communicator is the cause.
    pub fn is_fault(&self) -> bool {
        matches!(self.class(), ErrorClass::ProcFailed | ErrorClass::ProcFailedPending | ErrorClass::Revoked)
    }

    /// The code that a user's callback returned, if that is the cause.
    pub fn user_code(&self) -> Option<i32> {
        self.0.user_code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from a class and a format string: `error!(Tag, "tag is {tag}")`.
#[macro_export]
macro_rules! error {
    ($class:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorClass::$class, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless a condition holds: `ensure!(tag >= 0, Tag, "tag is {tag}")`.
#[macro_export]
macro_rules! ensure {
    ($holds:expr, $($error:tt)+) => {
        if !$holds {
            return Err($crate::error!($($error)+));
        }
    };
}
