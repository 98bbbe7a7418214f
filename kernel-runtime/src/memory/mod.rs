//! Typed buffers, and views of them.

mod buffer;
mod bytes;
mod create;
mod region;
mod shared;
mod transfer;
mod view;
mod view_mut;

pub use buffer::Buffer;
pub(crate) use bytes::encode;
pub(crate) use region::Region;
pub use shared::SharedBuffer;
pub use view::{IntoView, View};
pub use view_mut::{IntoViewMut, ViewMut};
