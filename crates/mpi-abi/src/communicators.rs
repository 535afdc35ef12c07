//! Communicators.

use crate::frame::*;

impl Object for Comm {
    const KIND: Kind = Kind::Comm;

    #[inline]
    fn table() -> &'static Table<Self> {
        static TABLE: Table<Comm> = Table::new();
        &TABLE
    }
}
