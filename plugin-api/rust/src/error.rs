use crate::Limit;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a plugin could not finish. Any standard error converts to it with `?`.
#[derive(Debug)]
pub enum Error {
    Limit(Limit),
    Broken(String),
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Broken(message.into())
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        match (&error as &dyn std::any::Any).downcast_ref::<Limit>() {
            Some(limit) => Self::Limit(*limit),
            None => Self::Broken(error.to_string()),
        }
    }
}
